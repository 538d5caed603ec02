package converge_test

import (
	"context"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/plan"
	"terraform-provider-rabbitmq/internal/sim"
)

// timeout stands for a resource's. It passes at once under synctest.
const timeout = 15 * time.Minute

func addressed(goal plan.Goal) broker.Names {
	if goal.Handover != nil {
		return goal.Peers.With(goal.Handover.Node)
	}
	return goal.Nodes.With(goal.Leaving...).With(goal.Peers...)
}

func quiet(string) {}

// logged passes on the events that get a line in the log.
func logged(tell func(string)) converge.Progress {
	return func(event converge.Event) {
		if event.Stage != converge.Ends {
			tell(event.Text)
		}
	}
}

// apply is one whole apply, in a process of its own.
func apply(ctx context.Context, s *sim.Sim, goal plan.Goal, progress func(string)) plan.Outcome {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return s.Client().Fleet(addressed(goal)).Converge(ctx, goal, logged(progress))
}

// applyUntilKilled is an apply that gets SIGKILL once it has logged some lines.
func applyUntilKilled(ctx context.Context, s *sim.Sim, goal plan.Goal, lines int, progress func(string)) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	client := s.Client()
	client.Fleet(addressed(goal)).Converge(ctx, goal, logged(func(message string) {
		if lines--; lines >= 0 {
			progress(message)
			return
		}
		client.Kill()
		cancel()
	}))
}
