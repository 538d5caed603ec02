package rabbitmq

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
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

// JobTimeout returns the limit that the user has set for every job, if there is one.
func JobTimeout() (limit time.Duration, set bool, err error) {
	text := strings.TrimSpace(os.Getenv("RABBITMQ_CLUSTER_JOB_TIMEOUT"))
	if text == "" {
		return 0, false, nil
	}
	if limit, err = time.ParseDuration(text); err != nil || limit < time.Second {
		return 0, false, fmt.Errorf("RABBITMQ_CLUSTER_JOB_TIMEOUT is %q, and must be a second or more, such as 20m", text)
	}
	return limit, true, nil
}

func newJob(label string, limit time.Duration) job {
	// The provider has refused a bad value when it was configured.
	if users, set, _ := JobTimeout(); set {
		limit = users
	}
	// An Erlang timer holds about 49 days.
	return job{label, int64(min(limit, 30*24*time.Hour).Seconds())}
}

// ignored is a result that only says that the program ended.
type ignored = json.RawMessage
