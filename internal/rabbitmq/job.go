package rabbitmq

import (
	"encoding/json"
	"os"
	"time"
)

const (
	// jobLimit is how long a job may run.
	jobLimit = 10 * time.Minute
	// longJobLimit is for a job that works through every queue or definition.
	longJobLimit = time.Hour
)

// job holds the arguments of lib/job.erl.
type job struct {
	// Label names the operation for those who find it still running.
	Label string `json:"label"`
	// Seconds is the deadline inside the VM, which holds with or without a caller.
	Seconds int64 `json:"seconds"`
}

// newJob lets RABBITMQ_CLUSTER_JOB_TIMEOUT, a duration, replace the limit.
func newJob(label string, limit time.Duration) job {
	if set, err := time.ParseDuration(os.Getenv("RABBITMQ_CLUSTER_JOB_TIMEOUT")); err == nil && set >= time.Second {
		limit = set
	}
	// An Erlang timer holds about 49 days.
	return job{label, int64(min(limit, 30*24*time.Hour).Seconds())}
}

// ignored is a result that only says that the program ended.
type ignored = json.RawMessage
