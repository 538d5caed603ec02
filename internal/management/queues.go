package management

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Queue is a quorum queue or a stream.
type Queue struct {
	VHost string
	Name  string
	Type  QueueType
	// Members and Online are node names. A stream's need statistics before RabbitMQ 3.13.
	Members []string
	Online  []string
	// Node is that of the leader.
	Node string
	// RequestedReplicas is nil when the queue's arguments ask for no count.
	RequestedReplicas *int
}

// QueueType is a kind of replicated queue.
type QueueType string

// The replicated queue types.
const (
	Quorum QueueType = "quorum"
	Stream QueueType = "stream"
)

// queueTypes has Erlang's module names too, which some replies use.
var queueTypes = map[string]QueueType{
	"quorum": Quorum, "rabbit_quorum_queue": Quorum,
	"stream": Stream, "rabbit_stream_queue": Stream,
}

var replicaArguments = map[QueueType]string{
	Quorum: "x-quorum-initial-group-size",
	Stream: "x-initial-cluster-size",
}

type queuePage struct {
	Items     []queueReply `json:"items"`
	PageCount int          `json:"page_count"`
}

type queueReply struct {
	VHost     string                  `json:"vhost"`
	Name      string                  `json:"name"`
	Type      string                  `json:"type"`
	Node      string                  `json:"node"`
	Leader    string                  `json:"leader"` // RabbitMQ 3.8 gives no node.
	Members   []string                `json:"members"`
	Online    []string                `json:"online"`
	Arguments object[json.RawMessage] `json:"arguments"`
}

func (e endpoint) queues(ctx context.Context, overview overviewReply) ([]Queue, error) {
	// Without statistics the list is cheaper and current.
	queues, err := e.listQueues(ctx, true)
	if err == nil && !overview.DisableStats && slices.ContainsFunc(queues, func(q Queue) bool { return q.Members == nil }) {
		return e.listQueues(ctx, false)
	}
	return queues, err
}

func (e endpoint) listQueues(ctx context.Context, disableStats bool) ([]Queue, error) {
	query := url.Values{
		"columns":       {"vhost,name,type,node,leader,members,online,arguments"},
		"disable_stats": {strconv.FormatBool(disableStats)},
		"page_size":     {strconv.Itoa(e.client.pageSize)},
	}
	queues := []Queue{}
	for number, last := 1, 1; number <= last; number++ {
		query.Set("page", strconv.Itoa(number))
		page, err := get[queuePage](ctx, e, "queues", query)
		if number > 1 && hasStatus(err, http.StatusBadRequest) {
			break // Queues were deleted meanwhile, and the page no longer exists.
		}
		if err != nil {
			return nil, err
		}
		if page.Items == nil {
			return nil, fmt.Errorf("GET /api/queues: page %d has no list of items", number)
		}
		last = page.PageCount
		for _, item := range page.Items {
			if queueType, replicated := queueTypes[item.Type]; replicated {
				queues = append(queues, item.queue(queueType))
			}
		}
	}
	// A queue declared meanwhile pushes another onto two pages.
	order := func(a, b Queue) int { return cmp.Or(cmp.Compare(a.VHost, b.VHost), cmp.Compare(a.Name, b.Name)) }
	slices.SortStableFunc(queues, order)
	return slices.CompactFunc(queues, func(a, b Queue) bool { return order(a, b) == 0 }), nil
}

func (r queueReply) queue(queueType QueueType) Queue {
	slices.Sort(r.Members)
	slices.Sort(r.Online)
	queue := Queue{VHost: r.VHost, Name: r.Name, Type: queueType, Node: cmp.Or(r.Node, r.Leader), Members: r.Members, Online: r.Online}
	if count, err := strconv.Atoi(string(r.Arguments[replicaArguments[queueType]])); err == nil && count > 0 {
		queue.RequestedReplicas = &count
	}
	return queue
}

func (e endpoint) isAdministrator(ctx context.Context) (bool, error) {
	user, err := get[struct{ Tags userTags }](ctx, e, "whoami", nil)
	return slices.Contains(user.Tags, "administrator"), err
}

// userTags is a list from RabbitMQ 3.9 on, and one string with commas before.
type userTags []string

func (t *userTags) UnmarshalJSON(data []byte) error {
	var joined string
	if json.Unmarshal(data, &joined) == nil {
		*t = strings.Split(joined, ",")
		return nil
	}
	return json.Unmarshal(data, (*[]string)(t))
}
