# The same files, applied beside production: ant apply --target staging
targets:
  staging:
    suffix: " (staging)"
    set:
      teams/*/agents/*.md:
        model: claude-haiku-5-5
