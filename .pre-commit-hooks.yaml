- id: ant-validate
  name: ant validate
  description: Check Claude Managed Agents files, with no network and no key.
  entry: ant-cli validate
  language: python
  # Files refer to each other, so ant finds its own, and a commit that only deletes one can break another.
  always_run: true
  pass_filenames: false
