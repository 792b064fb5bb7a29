version: "2"

run:
  build-tags: [slow]

linters:
  default: standard
  enable:
    - errorlint
    - godot
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    godot:
      scope: all
    lll:
      line-length: 120
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # godot reads the comments that cgo generates for this file.
      - path: test/rig/keyboard\.go
        linters: [godot]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
