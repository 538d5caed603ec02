#!/bin/bash
set -o pipefail
# Terraform logs to stderr. This keeps its errors and the provider's progress, and drops the rest of the log.
TF_LOG_PROVIDER=INFO terraform apply -input=false rabbitmq.tfplan 2>&1 |
	sed -u -e 's/^20[^ ]* .INFO. .* progress: //' -e '/^20[^ ]* .[A-Z]*. /d' -e '/^ *diagnostic_/d' -e '/^  | /d'
