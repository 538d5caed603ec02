package rabbitmq

import (
	"strings"
)

// Places is where a running node said that it has things. Some of them are set where
// nothing else can read them, such as in an image's entry point. Private state keeps them.
type Places struct {
	DataDir   string   `json:"data_dir"`
	OtherDirs []string `json:"other_dirs"`
	FlagsFile string   `json:"flags_file"`
	LogDir    string   `json:"log_dir"`
	// Home has the cookie.
	Home string `json:"home"`
	// Runtime is the directory of Erlang's programs, and Scripts that of RabbitMQ's.
	Runtime string `json:"runtime"`
	Scripts string `json:"scripts"`
}

// lines is the form that ask.sh prints too. The data directory comes first.
func (p *Places) lines() string {
	if p == nil {
		return ""
	}
	lines := []string{
		"data_dir=" + p.DataDir, "flags_file=" + p.FlagsFile, "log_dir=" + p.LogDir, "home=" + p.Home, "runtime=" + p.Runtime, "scripts=" + p.Scripts,
	}
	for _, dir := range p.OtherDirs {
		lines = append(lines, "other_dir="+dir)
	}
	return strings.Join(lines, "\n")
}

// Places is nil until the node has been seen running, or has been reminded.
func (n *Node) Places() *Places { return n.places.Load() }

// Remind gives the node what an earlier run saw, unless this one has seen it itself.
func (n *Node) Remind(places *Places) { n.places.CompareAndSwap(nil, places) }
