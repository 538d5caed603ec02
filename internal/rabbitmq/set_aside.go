package rabbitmq

import (
	"context"
	_ "embed"
	"errors"
	"strconv"
	"strings"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// setAsideScript moves a node's data, whether its VM or host.sh runs it.
//
//go:embed set_aside.sh
var setAsideScript string

// setAsideProgram runs setAsideScript in the VM whose data it moves.
var setAsideProgram = compose("lib/other_dirs", "operations/set_aside")

// aside holds the arguments of lib/set_aside.erl.
type aside struct {
	Suffix  string `json:"suffix"`
	Script  string `json:"script"`
	Program string `json:"set_aside"`
}

func newAside() aside { return aside{asideSuffix(), setAsideScript, setAsideProgram.remote()} }

func asideSuffix() string { return ".aside-" + time.Now().UTC().Format("20060102T150405.000Z") }

// copies are the directories that hold a node's old data, one for each disk.
type copies []string

func (c copies) String() string { return strings.Join(c, " and ") }

// SetAside moves the data of a node whose VM does not run, and returns where to.
func (n *Node) SetAside(ctx context.Context) (string, error) {
	output, err := n.runHost(ctx, "", "describe")
	switch {
	case err != nil:
		return "", err
	case output.fact("has_data") == "unknown" && output.beside:
		return "", broker.Permanent(errors.New("its container is stopped and its data directory is not on a volume: replace the container"))
	}
	output, err = n.runHost(ctx, setAsideScript, "set_aside", asideSuffix())
	return copies(output.facts["aside"]).String(), err
}

// SizeOfCopies returns the bytes in each directory that the node's data was moved aside to.
func (n *Node) SizeOfCopies(ctx context.Context) (map[string]int64, error) {
	output, err := n.runHostAt(ctx, n.currentRoute().vm, "", "copies")
	sizes := map[string]int64{}
	for _, line := range output.facts["size"] {
		number, path, _ := strings.Cut(line, "\t")
		if kibibytes, err := strconv.ParseInt(number, 10, 64); err == nil {
			sizes[path] = kibibytes << 10
		}
	}
	return sizes, err
}
