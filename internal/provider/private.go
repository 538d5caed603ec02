package provider

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// memory is a resource's private state. A refresh notes drift here, so that
// the plan follows from state and configuration alone, and comes out the same
// when Terraform makes it again during the apply.
type memory struct {
	Tasks        []plan.Task `json:"tasks,omitempty"`
	PendingFlags []string    `json:"pending_flags,omitempty"`
	// KhepriLosesData holds back that one of the pending flags.
	KhepriLosesData bool `json:"khepri_loses_data,omitempty"`
	// Turnover is the replicas that a balanced placement has to move.
	Turnover map[broker.NodeName]plan.Turnover `json:"turnover,omitempty"`
	// CookieReplaced means that no node has the fingerprint's cookie any more.
	CookieReplaced bool `json:"cookie_replaced,omitempty"`
	// Removed are the nodes that this resource forgot, to notice their return.
	Removed broker.Names `json:"removed,omitempty"`
	// Claim tells a membership from its successor.
	Claim string `json:"claim,omitempty"`
	// Handover is there only between the plan of a replacement and its Delete.
	Handover *handover `json:"handover,omitempty"`
	// Claimed are the members that a membership managed at the refresh.
	Claimed   broker.Names `json:"claimed,omitempty"`
	DataSince dataSince    `json:"data_since,omitempty"`
	Pins      pins         `json:"pins,omitempty"`
}

// refresh notes what a refresh of some nodes found.
func (m *memory) refresh(nodes nodeSet, outcome plan.Outcome) {
	m.Tasks, m.PendingFlags, m.KhepriLosesData, m.Handover, m.Turnover = outcome.Tasks, nil, false, nil, nil
	if outcome.Cluster == nil {
		return
	}
	m.Claimed, m.Turnover = broker.NamesOf(outcome.Cluster.Claims), outcome.Cluster.Turnover
	var changed broker.Names
	m.DataSince, changed = m.DataSince.with(nodes, outcome.Cluster)
	// Unless its instance_id is about to change too, an apply has to note the new directory.
	for _, name := range changed {
		if !slices.ContainsFunc(m.Tasks, func(task plan.Task) bool { return task.Node == name }) {
			m.Tasks = append(m.Tasks, plan.Task{Verb: plan.DoAdopt, Node: name})
		}
	}
}

type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

const memoryKey = "memory"

func recall(ctx context.Context, private privateState, diags *diag.Diagnostics) memory {
	m := memory{Pins: pins{}}
	encoded, found := private.GetKey(ctx, memoryKey)
	diags.Append(found...)
	if len(encoded) > 0 {
		if err := json.Unmarshal(encoded, &m); err != nil {
			diags.AddError("Private state cannot be read", err.Error())
		}
	}
	return m
}

func (m memory) save(ctx context.Context, private privateState, diags *diag.Diagnostics) {
	encoded, err := json.Marshal(m)
	if err != nil {
		diags.AddError("Private state cannot be written", err.Error())
	}
	diags.Append(private.SetKey(ctx, memoryKey, encoded)...)
}
