version: "2"

run:
  tests: true
  timeout: 10m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - makezero
    - misspell
    - nilerr
    - nolintlint
    - predeclared
    - unconvert
    - usetesting
  settings:
    depguard:
      rules:
        # No context, clock or I/O: time is for durations alone, which forbidigo holds.
        plan:
          list-mode: strict
          files: ["**/internal/plan/*.go", "!$test"]
          allow: [cmp, encoding/json, errors, fmt, maps, path$, slices, strings, time, github.com/hashicorp/go-version, terraform-provider-rabbitmq/internal/broker]
        broker:
          list-mode: strict
          files: ["**/internal/broker/*.go"]
          allow: [$gostd]
        converge:
          list-mode: strict
          files: ["**/internal/converge/*.go", "!$test"]
          allow: [$gostd, terraform-provider-rabbitmq/internal/broker, terraform-provider-rabbitmq/internal/plan]
        migration:
          list-mode: strict
          files: ["**/internal/migration/*.go", "!$test"]
          allow: [$gostd, terraform-provider-rabbitmq/internal/broker, terraform-provider-rabbitmq/internal/plan, terraform-provider-rabbitmq/internal/converge]
        product:
          files: ["!$test", "!**/internal/lab/**"]
          deny:
            - { pkg: terraform-provider-rabbitmq/internal/sim, desc: it is for tests }
            - { pkg: terraform-provider-rabbitmq/internal/lab, desc: it is for tests }
        terraform:
          files: ["**/internal/**", "!**/internal/provider/*.go", "!**/internal/acceptance/*.go"]
          deny:
            - { pkg: github.com/hashicorp/terraform-plugin, desc: only package provider knows Terraform }
    forbidigo:
      forbid:
        - { pattern: '^time\.(Now|Since|Until|Sleep|After|Tick|New)', msg: the planner has no clock }
        - { pattern: '^fmt\.Print', msg: the planner does no I/O }
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      - { path-except: internal/plan/, linters: [forbidigo] }
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
