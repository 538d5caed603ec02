package converge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// stepLimit outlasts the usual deadline of a job on its node, which gives the better
// error. A job that may take longer shows in the next look, and is waited for.
const stepLimit = 12 * time.Minute

// execute runs one step. Whether it worked is for the next look to say.
func (r *run) execute(ctx context.Context, step plan.Step) error {
	var paths plan.Paths
	limit := stepLimit
	switch s := step.(type) {
	case plan.Erase:
		paths = s.Paths
	case plan.Join:
		paths = s.Paths
	case plan.MoveReplicas:
		limit += time.Duration(len(s.Moves)) * 3 * time.Second
	}
	if err := r.checkPaths(ctx, paths); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	node := func(name Name) Node { return r.seen.access[name] }
	switch s := step.(type) {
	case plan.Start:
		return all(s.Nodes, func(name Name) error { return r.start(ctx, name) })
	case plan.SetCookie:
		return r.setCookie(ctx, s)
	case plan.Erase:
		return r.erase(ctx, s)
	case plan.Wipe:
		return r.wipe(ctx, s.Node)
	case plan.Join:
		return node(s.Node).Join(ctx, s.Through, s.RAM)
	case plan.MoveReplicas:
		return byQueue(node(s.Through).MoveReplicas(ctx, s.Moves))
	case plan.MoveQueues:
		return byQueue(node(s.From).MoveQueues(ctx, s.Transfers))
	case plan.PromptLeaders:
		return node(s.Node).PromptLeaders(ctx, s.Leaders)
	case plan.ResizeCoordinator:
		return node(s.Through).ResizeCoordinator(ctx, s.Nodes)
	case plan.Forget:
		aside, err := node(s.Through).Remove(ctx, s.Removal)
		if s.Consent {
			r.noteCopy(s.Leaver, aside)
		}
		return err
	case plan.Recover:
		if err := node(s.Node).Recover(ctx, s.Recovery); err != nil {
			return err
		}
		return r.awaitPhase(ctx, s.Node, "finish its boot", func(phase broker.Phase) bool { return phase == broker.Running })
	case plan.Drain:
		if s.Briefly {
			r.drained = r.drained.With(s.Node)
		}
		return node(s.Node).Drain(ctx)
	case plan.Revive:
		return node(s.Node).Revive(ctx)
	case plan.Restart:
		return r.whileStopped(ctx, Names{s.Node}, func() error { return nil })
	case plan.Stop:
		return r.fleet.Nodes[s.Node].StopService(ctx, broker.Running)
	case plan.SetType:
		return node(s.Node).SetRAM(ctx, s.RAM)
	case plan.Rebalance:
		return node(s.Through).Rebalance(ctx)
	case plan.MoveLeaders:
		return node(s.Through).MoveLeaders(ctx, s.Transfers)
	case plan.SetZones:
		return node(s.Through).SetZones(ctx, s.Zones)
	case plan.Rename:
		return node(s.Through).SetClusterName(ctx, s.To)
	case plan.EnableFlag:
		return node(s.Through).EnableFlag(ctx, s.Flag, s.Consented)
	case plan.SetClaims:
		return node(s.Through).SetClaims(ctx, s.Claims)
	case plan.Record:
		return node(s.Through).SetJournal(ctx, s.Journal.Encode())
	case plan.Finish:
		return node(s.Through).Finish(ctx, s.Rest.Encode())
	}
	panic(fmt.Sprintf("no way to run %T", step))
}

func (r *run) start(ctx context.Context, name Name) error {
	if r.seen.world.Phase(name) == broker.Stopped {
		return r.seen.access[name].StartApp(ctx)
	}
	return r.startService(ctx, name)
}

func (r *run) startService(ctx context.Context, name Name) error {
	if err := r.fleet.Nodes[name].StartService(ctx); err != nil {
		return err
	}
	return r.awaitPhase(ctx, name, "start", func(phase broker.Phase) bool { return phase != broker.Down })
}

func (r *run) awaitPhase(ctx context.Context, name Name, verb string, reached func(broker.Phase) bool) error {
	var backoff Backoff
	for deadline := time.Now().Add(slowLimit); time.Now().Before(deadline); {
		if reached(observe(ctx, r.seen.access[name]).Phase) {
			return nil
		}
		if !backoff.Wait(ctx) {
			return ctx.Err()
		}
	}
	return fmt.Errorf("the node did not %s", verb)
}

// whileStopped is not cut short by an interruption, which would leave nodes down.
func (r *run) whileStopped(ctx context.Context, names Names, work func() error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepLimit)
	defer cancel()
	if err := all(names, func(name Name) error { return r.fleet.Nodes[name].StopService(ctx, r.seen.world.Phase(name)) }); err != nil {
		return err
	}
	r.drained = r.drained.Without(names...)
	return errors.Join(work(), all(names, func(name Name) error { return r.startService(ctx, name) }))
}

// setCookie stops the nodes that have to boot again before it changes a cookie.
// If the run is killed then, the next plan finds them down, and not stuck unseen.
func (r *run) setCookie(ctx context.Context, s plan.SetCookie) error {
	if unreachable := s.Nodes.Where(func(name Name) bool { return r.seen.world[name].Host == nil }); len(unreachable) > 0 {
		return fmt.Errorf("the machine of %s cannot be reached", unreachable)
	}
	if err := all(s.Nodes.With(s.StageOnly...), func(name Name) error { return r.fleet.Nodes[name].StageCookie(ctx, s.Cookie) }); err != nil {
		return err
	}
	if err := r.whileStopped(ctx, s.Reboot, func() error { return r.switchCookie(ctx, s) }); err != nil {
		return err
	}
	return all(s.Reconnect, func(name Name) error { return r.seen.access[name].Reconnect(ctx) })
}

func (r *run) switchCookie(ctx context.Context, s plan.SetCookie) error {
	live := s.Nodes.Without(s.Reboot...).Where(func(name Name) bool {
		return r.seen.world.Phase(name).Answers() && r.seen.world[name].LiveCookie != s.Cookie
	})
	if err := all(live, func(name Name) error {
		return r.fleet.Nodes[name].SwitchCookie(ctx, r.seen.world[name].Host.CookieFile, s.Cookie)
	}); err != nil {
		return err
	}
	return all(s.Nodes, func(name Name) error { return r.fleet.Nodes[name].InstallCookie(ctx) })
}

func (r *run) erase(ctx context.Context, s plan.Erase) error {
	r.stopped = r.stopped.With(s.Paths.Joiners.Where(s.Nodes().Has).Where(r.seen.world.In(broker.Running))...)
	sides := map[Name]broker.Erasure{}
	for _, side := range s.Sides {
		sides[side.Nodes[0]] = side
	}
	copies, err := gather(broker.NamesOf(sides), func(name Name) (map[Name]string, error) { return r.seen.access[name].Erase(ctx, sides[name]) })
	for _, first := range broker.NamesOf(sides) {
		for _, name := range sides[first].Consented {
			r.noteCopy(name, copies[first][name])
		}
	}
	return err
}

func (r *run) wipe(ctx context.Context, name Name) error {
	node := r.fleet.Nodes[name]
	// A supervisor may be restarting even a node that looks down.
	if err := node.StopService(ctx, r.seen.world.Phase(name)); err != nil {
		return err
	}
	aside, err := node.SetAside(ctx)
	r.noteCopy(name, aside)
	return err
}

// noteCopy says where data went. A node's first copy is the one with its data.
func (r *run) noteCopy(name Name, path string) {
	if path != "" {
		r.note(plan.Found(plan.DataMovedAside, name, "The data of %s is now at %s on its machine. Delete it when you no longer "+
			"need it. A rabbitmq_migration with that path as from_directory brings its messages back.", name, path))
	}
}

// byQueue makes one error of the failures of some queues.
func byQueue(failures map[broker.QueueID]string, err error) error {
	if err != nil || len(failures) == 0 {
		return err
	}
	var items []string
	for _, id := range slices.Sorted(maps.Keys(failures)) {
		items = append(items, fmt.Sprintf("%s: %s", id, failures[id]))
	}
	return errors.New(plan.Bullets(items))
}
