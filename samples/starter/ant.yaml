# Other places to apply the same files to: ant apply --target staging
targets:
  staging:
    suffix: " (staging)"
    set:
      agents/*.md:
        model: claude-haiku-5-5
