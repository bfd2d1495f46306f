version: "2"
linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - lll
  settings:
    lll:
      line-length: 120
      tab-width: 4
  exclusions:
    rules:
      - linters: [lll]
        path: internal/compute/|internal/problems/mnist/|optimizers/(msn|pgpe|distribution)|(gpus?|decoder)_test\.go
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
