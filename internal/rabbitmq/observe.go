package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-rabbitmq/internal/transport"
)

var observeProgram = compose("observe")

// Observe looks at the node and changes nothing. Hints are cookies to try when
// the VM refuses those on its own machine.
func (n *Node) Observe(ctx context.Context, hints ...Cookie) Observation {
	observe := n.observeDirectly
	if n.peer != nil {
		observe = func(ctx context.Context, _ []Cookie) (Observation, error) {
			return evaluate[Observation](ctx, n, observeProgram, struct{}{})
		}
	}
	seen, err := observe(ctx, hints)
	switch {
	case err != nil && ctx.Err() != nil && !transport.IsPermanent(err):
		return Observation{Phase: Unreachable, Problem: errors.New("no answer in time")}
	case err != nil:
		return Observation{Phase: Unreachable, Problem: err}
	case seen.Phase == Running && (seen.ClusterID == "" || seen.Members == nil || seen.Peers == nil):
		return Observation{Phase: Unreachable, Problem: errors.New("its metadata store does not answer")}
	case seen.Phase == Stopped && !seen.HasData:
		seen.Members = nil
	}
	slices.Sort(seen.Members)
	return seen
}

func (n *Node) observeDirectly(ctx context.Context, hints []Cookie) (Observation, error) {
	bound, err := bind(observeProgram, n.name, n.install, struct{}{})
	if err != nil {
		return Observation{}, err
	}
	var refusal []byte
	var host *Host
	routes := []route{n.currentRoute()}
	for i := 0; i < len(routes); i++ {
		output, err := n.carry(ctx, "observe", routes[i], bound.printing())
		if err != nil {
			return Observation{}, err
		}
		host = n.describeHost(output)
		if output.fact("vm") != "listening" {
			return n.observeFiles(output, host), nil
		}
		reply, err := parseReply[Observation](output.rest)
		if errors.Is(err, errNoReply) {
			refusal = output.rest
			routes = addRoutes(routes, output, hints)
			continue
		}
		if err != nil {
			return Observation{}, err
		}
		n.setRoute(routes[i])
		return n.accept(reply, routes[i], output, host)
	}
	return Observation{Phase: LockedOut, Host: host, HasData: true, Problem: errors.New(excerpt(refusal))}, nil
}

// addRoutes adds the untried ways in, the quick ones first.
func addRoutes(routes []route, output hostOutput, hints []Cookie) []route {
	cookies := []Cookie{output.cookie("cookie"), output.cookie("env_cookie"), output.cookie("staged")}
	for _, text := range output.facts["other_cookie"] {
		cookies = append(cookies, Cookie{text})
	}
	for _, by := range []carrier{erlCall, ctlEval} {
		for _, cookie := range append(cookies, hints...) {
			tried := slices.ContainsFunc(routes, func(r route) bool {
				return r.carrier == by && (r.cookie == cookie || r.cookie.IsZero() && cookie == cookies[0])
			})
			if !cookie.IsZero() && !tried {
				routes = append(routes, route{by, cookie})
			}
		}
	}
	return routes
}

func (n *Node) accept(reply document[Observation], by route, output hostOutput, host *Host) (Observation, error) {
	switch {
	case reply.AnswersAs != "":
		return Observation{Phase: Unreachable, AnswersAs: reply.AnswersAs}, nil
	case reply.Error != "":
		return Observation{}, fmt.Errorf("the node cannot describe itself: %s", reply.Error)
	}
	seen := *reply.Result
	seen.Host = host
	// The CLI goes by the name, so it can end up on another machine.
	short, _, _ := strings.Cut(output.fact("hostname"), ".")
	if by.carrier == ctlEval && seen.Hostname != short {
		return Observation{Phase: Unreachable, AnswersAs: NodeName(n.name.Prefix() + "@" + short)}, nil
	}
	return seen, nil
}

func (n *Node) describeHost(output hostOutput) *Host {
	_, isContainer := n.runner.(*transport.Container)
	return &Host{
		CookieFile:   output.cookieFile(),
		OtherData:    output.facts["other_data"],
		Controllable: isContainer || len(n.install.StartCommand) > 0 || output.fact("service") != "",
	}
}

var (
	firstList  = regexp.MustCompile(`\[[^\]]*\]`)
	listedName = regexp.MustCompile(`[\w-]+@[\w.-]+`)
)

// observeFiles describes a node whose VM does not listen.
func (n *Node) observeFiles(output hostOutput, host *Host) Observation {
	seen := Observation{Phase: Down, Host: host, HasData: output.fact("has_data") != ""}
	if output.fact("vm") == "starting" {
		seen.Phase = Starting
	}
	if cookie := output.cookie("env_cookie"); !cookie.IsZero() {
		seen.CookieOverride = &CookieOverride{Source: "RABBITMQ_ERLANG_COOKIE", Cookie: cookie}
	}
	for _, name := range listedName.FindAllString(firstList.FindString(output.fact("remembered")), -1) {
		seen.Members = append(seen.Members, NodeName(name))
	}
	// Starting the machine's one service would start nothing.
	for _, dir := range host.OtherData {
		other := NodeName(path.Base(dir))
		if !seen.HasData && len(n.install.StartCommand) == 0 && slices.Contains(output.facts["other_vm"], other.Prefix()) {
			return Observation{Phase: Unreachable, AnswersAs: other}
		}
	}
	return seen
}
