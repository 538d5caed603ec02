package rabbitmq

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"

	"terraform-provider-rabbitmq/internal/broker"
)

//go:embed restore.sh
var restoreScript string

// Restoration is a data directory on a node's machine, which a temporary node can open.
type Restoration struct {
	machine             *Node
	directory, workBase string
	// work holds the working copy, once Check has passed.
	work string
}

// Restoration reads nothing yet. An empty workBase is the home of the service's user.
func (n *Node) Restoration(directory, workBase string) *Restoration {
	return &Restoration{machine: n, directory: directory, workBase: workBase}
}

func (r *Restoration) run(ctx context.Context, action, directory string, node broker.NodeName, port int) (hostOutput, error) {
	output, err := r.machine.runHost(ctx, restoreScript, "restore", action, directory, r.workBase, string(node), strconv.Itoa(port))
	switch {
	case err != nil:
		return output, err
	case output.beside:
		return output, broker.Permanent(errors.New("its container is stopped: start it"))
	case output.fact("finished") == "":
		return output, fmt.Errorf("the command ended early: %s", r.machine.secrets.excerpt(string(output.rest)))
	}
	return output, nil
}

// Check says whether the directory can be opened, and changes nothing.
func (r *Restoration) Check(ctx context.Context) (broker.Copy, error) {
	output, err := r.run(ctx, "check", r.directory, "", 0)
	if err != nil {
		return broker.Copy{}, err
	}
	writers := slices.Compact(slices.Sorted(slices.Values(output.facts["node"])))
	if len(writers) > 1 {
		return broker.Copy{}, broker.Permanent(fmt.Errorf("%s has the Raft data of more than one node: %q", r.directory, writers))
	}
	writer, err := broker.ParseNodeName(cmp.Or(only(writers), string(r.machine.name)))
	if err != nil {
		return broker.Copy{}, broker.Permanent(err)
	}
	kibibytes, _ := strconv.ParseInt(output.fact("size"), 10, 64)
	r.work = output.fact("work")
	return broker.Copy{Node: writer, Bytes: kibibytes << 10}, nil
}

// Open starts a temporary node on a working copy, and does not wait for its boot.
func (r *Restoration) Open(ctx context.Context, writer broker.NodeName) (*Node, error) {
	// Two ports that are below the ephemeral ones, and above RabbitMQ's own.
	port := 26000 + 2*rand.IntN(3000)
	if _, err := r.run(ctx, "open", r.directory, writer, port); err != nil {
		return nil, err
	}
	install := r.machine.install
	install.CookiePath, install.DataDir = path.Join(r.work, ".erlang.cookie"), path.Join(r.work, "data")
	install.Env = map[string]string{}
	maps.Copy(install.Env, r.machine.install.Env)
	install.Env["ERL_EPMD_PORT"], install.Env["RABBITMQ_LOGS"] = strconv.Itoa(port), path.Join(r.work, "log")
	return NewNode(writer, r.machine.runner, install), nil
}

// Renew keeps the temporary node for two more minutes, and reports whether it still runs.
func (r *Restoration) Renew(ctx context.Context) (bool, error) {
	output, err := r.run(ctx, "renew", r.work, "", 0)
	return output.fact("runs") != "", err
}

// Stop ends the temporary node, and keeps the working copy for the next run. It returns where that is.
func (r *Restoration) Stop(ctx context.Context) (string, error) {
	_, err := r.run(ctx, "stop", r.work, "", 0)
	return r.work, err
}

// Discard ends the temporary node, and deletes the working copy.
func (r *Restoration) Discard(ctx context.Context) error {
	_, err := r.run(ctx, "discard", r.work, "", 0)
	return err
}
