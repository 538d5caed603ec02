package migration

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/plan"
)

// copyDefinitions reports whether the target has all that it should get.
func (r *run) copyDefinitions(ctx context.Context, source, target view, left backlog) bool {
	ours, err := r.source.node(source.anchor).Export(ctx)
	if err != nil {
		r.fail(ctx, "The source's definitions cannot be exported", err)
		return false
	}
	ours.Definitions = r.source.wanted(ours.Definitions, left)
	theirs, err := r.target.capabilities(ctx, target)
	if err != nil {
		r.fail(ctx, "The target's definitions cannot be exported", err)
		return false
	}
	compared := compare(ours, theirs)
	if refusal := compared.refusal(); refusal != nil {
		r.refuse(*refusal)
		return false
	}
	if len(compared.added) > 0 {
		r.progress(converge.Event{Text: "add " + plan.Count(len(compared.added), "definition")})
		// A new vhost needs new permissions.
		r.entrance = nil
		importErr := importAll(ctx, r.target.node(target.anchor), compared.additions)
		if theirs, err = r.target.capabilities(ctx, target); err != nil {
			r.fail(ctx, "The target's definitions cannot be exported", err)
			return false
		}
		// RabbitMQ reports success for a queue that it could not declare.
		missing := compare(ours, theirs).added
		if r.Definitions += len(compared.added) - len(missing); len(missing) > 0 {
			r.refuse(plan.Found(plan.CannotMigrate, "", "The target did not take these definitions:%s%s", plan.Bullets(missing), explainImport(importErr)))
			return false
		}
		r.gotOn()
	}
	if r.targetQueues == nil || len(compared.added) > 0 {
		r.warn(compared.warnings()...)
	}
	if left.isEmpty() {
		r.warn(left.warnings(theirs)...)
	}
	r.targetQueues = queueIDs(theirs.Definitions)
	return true
}

func importAll(ctx context.Context, anchor Node, additions broker.Definitions) error {
	for _, k := range kinds {
		// The node takes a program as a list of characters, so one call has to stay small.
		for objects := range slices.Chunk(additions[k.category], 2000) {
			if err := anchor.Import(ctx, k.category, objects); err != nil {
				return fmt.Errorf("the import of %s failed: %w", k.category, err)
			}
		}
	}
	return nil
}

func explainImport(err error) string {
	if err == nil {
		return "Its log says why. Define them there by hand, in a form that it takes."
	}
	return fmt.Sprintf("The cause is that %v.", err)
}
