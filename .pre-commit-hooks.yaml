- id: ant-validate
  name: ant validate
  description: Check Claude Managed Agents files, with no network and no key.
  entry: ant-cli validate
  language: python
  files: \.(md|markdown|ya?ml|json)$
  # Files refer to each other, and most that match are not resources, so ant finds its own.
  pass_filenames: false
