#!/bin/sh
: >apply.log
# GNU tail ends when Terraform does, which takes this script's place and so gets its signals.
tail --pid=$$ --sleep-interval=0.2 --follow apply.log | sed -un 's/.* progress: //p' &
TF_LOG_PROVIDER=INFO TF_LOG_PATH=apply.log exec terraform apply -input=false rabbitmq.tfplan
