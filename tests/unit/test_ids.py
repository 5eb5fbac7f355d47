import pytest

from ant_cli.kinds import AGENT, ENVIRONMENT, kind_of_id


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("agent_011CZkYpogX7uDKUyvBTophP", AGENT),
        ("agent_" + "a" * 24, AGENT),
        ("agent_01J8XkN5uT3vHpLqRfWdY2", AGENT),
        ("env_staging_01J8XkN5uT3vHpLqRfWdY2x7Kq9Zb", ENVIRONMENT),
        ("env_Xk7NuT3vHpLqRfWdY2", ENVIRONMENT),
        ("agent_reply", None),
        ("agent_01", None),
        ("agent_CustomerSupportV2", None),
        ("env_production", None),
        ("skill_pdf2markdownconverter", None),
        ("agent_01J8XkN5uT3vHpLqRfWdY2.md", None),
    ],
)
def test_an_id_of_any_length_is_told_from_a_name(text, kind):
    assert kind_of_id(text) is kind
