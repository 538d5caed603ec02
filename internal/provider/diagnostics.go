package provider

import (
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// locator returns the attribute that declares a node, or an empty path.
type locator func(broker.NodeName) path.Path

func inNodes(nodes nodeSet) locator {
	return func(name broker.NodeName) path.Path {
		if _, declared := nodes[name]; declared {
			return path.Root("nodes").AtMapKey(string(name))
		}
		return path.Empty()
	}
}

// report turns findings into diagnostics, and returns whether nothing was refused.
func (s *session) report(outcome plan.Outcome, locate locator, diags *diag.Diagnostics) bool {
	for _, refusal := range outcome.Refusals {
		if at := locate(refusal.Node); len(at.Steps()) > 0 {
			diags.AddAttributeError(at, string(refusal.Title), refusal.Detail)
		} else {
			diags.AddError(string(refusal.Title), refusal.Detail)
		}
	}
	s.warn(diags, slices.DeleteFunc(outcome.Warnings, func(f plan.Finding) bool { return slices.Contains(outcome.Refusals, f) })...)
	return len(outcome.Refusals) == 0
}

// reportPreview is report for a plan. Terraform plans again during the apply, and
// prints those warnings at its end, when the machines that they are about have long
// booted. That process has refreshed nothing, so it keeps to what stays true.
func (s *session) reportPreview(outcome plan.Outcome, isNew bool, locate locator, diags *diag.Diagnostics) bool {
	if !s.refreshed.Load() && len(outcome.Refusals) == 0 {
		outcome.Warnings = slices.DeleteFunc(outcome.Warnings, func(f plan.Finding) bool {
			return f.Title.IsPassing() || (!isNew || s.handsOver.Load()) && !f.Title.IsRecord()
		})
	}
	return s.report(outcome, locate, diags)
}

// reportRefresh only ever warns: an error would block the apply that repairs the node.
func (s *session) reportRefresh(outcome plan.Outcome, diags *diag.Diagnostics) {
	s.refreshed.Store(true)
	s.warn(diags, outcome.Warnings...)
}

// warn makes one warning of each title, because Terraform hides all but the first.
// That holds across resources, so a title that lists a node's queues names the node.
func (s *session) warn(diags *diag.Diagnostics, findings ...plan.Finding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var titles []plan.Title
	details := map[plan.Title][]string{}
	for _, finding := range findings {
		if s.warned[finding] {
			continue
		}
		s.warned[finding] = true
		title := finding.Title
		if title == plan.MovesData || title == plan.GivesUpData {
			title += plan.Title(" (" + finding.Node + ")")
		}
		if details[title] == nil {
			titles = append(titles, title)
		}
		details[title] = append(details[title], finding.Detail)
	}
	for _, title := range titles {
		diags.AddWarning(string(title), strings.Join(details[title], "\n\n"))
	}
}
