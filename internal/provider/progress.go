package provider

import (
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/plan"
)

// work follows one resource's part of an apply.
type work struct {
	// subject tells it from the others that run at the same time.
	subject string
	began   time.Time
	done    []string
}

func beginWork(subject string) *work { return &work{subject: subject, began: time.Now()} }

func (w *work) elapsed() time.Duration { return time.Since(w.began).Round(time.Second) }

// follow is the work's converge.Progress. tflog would add a dozen fields to each line,
// and Terraform takes the level of a plain one from its start.
func (w *work) follow(event converge.Event) {
	if line := w.describe(event); event.Stage == converge.Ends {
		w.done = append(w.done, fmt.Sprintf("%6s  %s", w.elapsed(), line))
	} else {
		_, _ = fmt.Fprintf(log.Writer(), "[INFO] progress: [%s, %s] %s\n", w.subject, w.elapsed(), line)
	}
}

// describe puts an event on one line.
func (w *work) describe(event converge.Event) string {
	text, number := strings.Join(strings.Fields(event.Text), " "), len(w.done)+1
	switch {
	case event.Stage != converge.Begins:
		return text
	case event.Later > 0:
		return fmt.Sprintf("step %d (%d more planned): %s", number, event.Later, text)
	}
	return fmt.Sprintf("step %d: %s", number, text)
}

// record lists what was done. A warning is all that Terraform prints for a provider whose apply succeeds.
func (w *work) record(diags *diag.Diagnostics) {
	const shown = 100
	lines := w.done
	if skipped := len(lines) - shown; skipped > 0 {
		lines = append([]string{fmt.Sprintf("(%d earlier steps)", skipped)}, lines[skipped:]...)
	}
	if len(lines) > 0 {
		diags.AddWarning(fmt.Sprintf("%s (%s)", plan.Done, w.subject), "These steps ended at these times:\n  "+strings.Join(lines, "\n  "))
	}
}

// subjectOf names some work after the first of its nodes.
func subjectOf(what string, nodes plan.Names) string {
	if len(nodes) == 0 {
		return what
	}
	return fmt.Sprintf("%s of %s", what, nodes[0])
}
