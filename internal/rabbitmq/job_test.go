package rabbitmq

import "testing"

func TestJobTimeout(t *testing.T) {
	for text, seconds := range map[string]int64{"": 600, "20m": 1200, "90s\r\n": 90, "20": 0, "-1m": 0} {
		t.Setenv("RABBITMQ_CLUSTER_JOB_TIMEOUT", text)
		if _, _, err := JobTimeout(); (err != nil) != (seconds == 0) || err == nil && newJob("", jobLimit).Seconds != seconds {
			t.Errorf("%q gives %d s, %v", text, newJob("", jobLimit).Seconds, err)
		}
	}
}
