package plan

import (
	"encoding/json"
	"fmt"

	"terraform-provider-rabbitmq/internal/broker"
)

// Journal holds what the next run could not work out again if this one were
// killed. It lives in the cluster, for as long as the change is unfinished.
type Journal struct {
	Growth *Growth `json:"growth,omitempty"`
	Roll   *Roll   `json:"roll,omitempty"`
}

// Growth is the replicas that a change of membership owes.
type Growth struct {
	// MinReplicas is 0 in the remainder of a change that ended while a member was away.
	MinReplicas int `json:"min_replicas"`
	// Had gives the size of each queue that is owed more than that.
	Had map[broker.QueueID]int `json:"had,omitempty"`
}

// Roll is a rolling restart.
type Roll struct {
	Token string `json:"token"`
	// Before is each node's incarnation at the start: one with another is done.
	Before map[Name]string `json:"before"`
	// Current is the node that the roll drained, rather than a person.
	Current Name `json:"current,omitempty"`
}

func parseJournal(text string) (Journal, error) {
	var journal Journal
	if text == "" {
		return journal, nil
	}
	err := json.Unmarshal([]byte(text), &journal)
	return journal, err
}

func (j Journal) Encode() string {
	if j == (Journal{}) {
		return ""
	}
	encoded, _ := json.Marshal(j) // Strings and integers always encode.
	return string(encoded)
}

func (j Journal) describe() string {
	switch {
	case j.Roll == nil:
		return "record the replica counts"
	case j.Roll.Current == "":
		return "record the start of the rolling restart"
	}
	return fmt.Sprintf("record that %s restarts next", j.Roll.Current)
}

func (j Journal) restarting(name Name) bool { return j.Roll != nil && j.Roll.Current == name }
