from ant_cli.cli.main import run

run()
