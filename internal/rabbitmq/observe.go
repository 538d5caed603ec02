package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/transport"
)

var observeProgram = compose("lib/data_dir", "lib/other_dirs", "operations/observe")

var observeArgs = struct {
	PeerLimit int64 `json:"peer_limit"`
}{broker.PeerLimit.Milliseconds()}

// observed is what observeProgram answers.
type observed struct {
	broker.Observation
	Places *Places `json:"places"`
}

// Observe looks at the node and changes nothing. Hints are cookies to try when
// the VM refuses those on its own machine.
func (n *Node) Observe(ctx context.Context, hints ...broker.Cookie) broker.Observation {
	observe := n.observeDirectly
	if n.peer != nil {
		observe = func(ctx context.Context, _ []broker.Cookie) (broker.Observation, error) {
			return evaluate[broker.Observation](ctx, n, observeProgram, observeArgs)
		}
	}
	for _, hint := range hints {
		n.secrets.add(hint.Reveal())
	}
	seen, err := observe(ctx, hints)
	err = n.secrets.redactError(err)
	n.secrets.add(seen.LiveCookie.Reveal())
	if seen.CookieOverride != nil {
		n.secrets.add(seen.CookieOverride.Cookie.Reveal())
	}
	switch {
	case err != nil && ctx.Err() != nil && !broker.IsPermanent(err):
		return broker.Observation{Phase: broker.Unreachable, Problem: errors.New("no answer in time")}
	case err != nil:
		return broker.Observation{Phase: broker.Unreachable, Problem: err, NoMachine: errors.Is(err, transport.ErrNoContainer)}
	case seen.Phase == broker.Running && (seen.ClusterID == "" || seen.Members == nil || seen.Peers == nil):
		return broker.Observation{Phase: broker.Unreachable, Problem: errors.New("its metadata store does not answer")}
	case seen.Phase == broker.Stopped && !seen.HasData:
		seen.Members = nil
	}
	slices.Sort(seen.Members)
	return seen
}

// observeDirectly tries each way in, until one is not refused.
func (n *Node) observeDirectly(ctx context.Context, hints []broker.Cookie) (broker.Observation, error) {
	last := n.currentRoute()
	if last.vm.note != "" {
		seen, _, err := n.observeBy(ctx, last)
		if err == nil && seen.Incarnation == last.vm.incarnation {
			return seen, nil
		}
		// The note says nothing of a VM that has ended, or of the one after it.
		last.vm = foundVM{}
		if n.setRoute(last); err != nil {
			return seen, err
		}
	}
	for routes, i := []route{last}, 0; ; i++ {
		seen, output, err := n.observeBy(ctx, routes[i])
		if routes = addRoutes(routes, output, hints); seen.Phase != broker.LockedOut || i == len(routes)-1 {
			return seen, err
		}
	}
}

// observeBy keeps the route for later calls, if the VM replies.
func (n *Node) observeBy(ctx context.Context, by route) (broker.Observation, hostOutput, error) {
	bound, err := bind(observeProgram, n.name, n.install, observeArgs)
	if err != nil {
		return broker.Observation{}, hostOutput{}, err
	}
	output, err := n.carry(ctx, "observe", by, bound.printing())
	if err != nil {
		return broker.Observation{}, output, err
	}
	host := n.describeHost(output)
	loss, err := n.lossAtStop(ctx, output)
	if err != nil {
		return broker.Observation{}, output, err
	}
	if host.StopDeletes = loss != ""; output.fact("vm") != "listening" {
		return n.observeFiles(output, host), output, nil
	}
	reply, err := parseReply[observed](output.rest)
	switch {
	case errors.Is(err, errNoReply):
		return n.lockedOut(output, host), output, nil
	case err != nil:
		return broker.Observation{}, output, err
	}
	seen, err := n.accept(reply, by, output, host)
	if by.vm = (foundVM{}); seen.Incarnation != "" {
		by.vm = foundVM{output.fact("vm_note"), seen.Incarnation}
	}
	// A cookie that comes on stdin needs a directory of its own at each call.
	by.readsFile = by.readsFile || by.carrier == erlCall && by.cookie == host.CookieFile.Cookie
	n.setRoute(by)
	if err == nil && seen.AnswersAs == "" && n.learn(reply.Result.Places, output) {
		return n.observeBy(ctx, by)
	}
	return seen, output, err
}

func (n *Node) lockedOut(output hostOutput, host *broker.Host) broker.Observation {
	problem := n.secrets.excerpt(string(output.rest))
	if stranger := output.fact("stranger"); stranger != "" {
		problem = fmt.Sprintf("RabbitMQ runs there as user %s, so set service_user; %s", stranger, problem)
	}
	return broker.Observation{Phase: broker.LockedOut, Host: host, HasData: true, Problem: errors.New(problem)}
}

// learn keeps the node's own word, and reports whether the output describes another directory for want of it.
func (n *Node) learn(places *Places, output hostOutput) (misled bool) {
	if places == nil {
		return false
	}
	before := n.places.Swap(places)
	return n.install.DataDir == "" && before.lines() != places.lines() && path.Clean(output.fact("data_dir")) != path.Clean(places.DataDir)
}

// addRoutes adds the untried ways in, the quick ones first.
func addRoutes(routes []route, output hostOutput, hints []broker.Cookie) []route {
	cookies := []broker.Cookie{output.cookie("cookie"), output.cookie("env_cookie"), output.cookie("staged"), output.cookie("rewritten_cookie")}
	for _, text := range output.facts["other_cookie"] {
		cookie, _ := broker.ParseCookie(text)
		cookies = append(cookies, cookie)
	}
	for _, by := range []carrier{erlCall, ctlEval} {
		for _, cookie := range append(cookies, hints...) {
			tried := slices.ContainsFunc(routes, func(r route) bool {
				return r.carrier == by && (r.cookie == cookie || r.readsFile && cookie == cookies[0])
			})
			if !cookie.IsZero() && !tried {
				routes = append(routes, route{carrier: by, cookie: cookie})
			}
		}
	}
	return routes
}

func (n *Node) accept(reply document[observed], by route, output hostOutput, host *broker.Host) (broker.Observation, error) {
	switch {
	case reply.AnswersAs != "":
		return broker.Observation{Phase: broker.Unreachable, AnswersAs: reply.AnswersAs}, nil
	case reply.Error != "":
		return broker.Observation{}, fmt.Errorf("the node cannot describe itself: %s", reply.Error)
	}
	seen := reply.Result.Observation
	seen.Host = host
	seen.CookieOverride = cmp.Or(seen.CookieOverride, output.rewrittenCookie())
	// The CLI goes by the name, so it can end up on another machine.
	short, _, _ := strings.Cut(output.fact("hostname"), ".")
	if by.carrier == ctlEval && seen.Hostname != short {
		return broker.Observation{Phase: broker.Unreachable, AnswersAs: broker.NodeName(n.name.Prefix() + "@" + short)}, nil
	}
	return seen, nil
}

func (n *Node) describeHost(output hostOutput) *broker.Host {
	_, isContainer := n.runner.(*transport.Container)
	return &broker.Host{
		CookieFile:   output.cookieFile(),
		OtherData:    output.facts["other_data"],
		Installed:    broker.Release{RabbitMQ: only(output.facts["installed"]), Erlang: only(output.facts["installed_erlang"])},
		Copies:       output.facts["copy"],
		Controllable: isContainer || len(n.install.StartCommand) > 0 || output.fact("service") != "",
	}
}

// only is empty where an install has the files of several versions.
func only(versions []string) string {
	if len(versions) != 1 {
		return ""
	}
	return versions[0]
}

var (
	firstList  = regexp.MustCompile(`\[[^\]]*\]`)
	listedName = regexp.MustCompile(`[\w-]+@[\w.-]+`)
)

// observeFiles describes a node whose VM does not listen.
func (n *Node) observeFiles(output hostOutput, host *broker.Host) broker.Observation {
	seen := broker.Observation{Phase: broker.Down, Host: host, HasData: output.fact("has_data") != ""}
	if output.fact("vm") == "starting" {
		seen.Phase = broker.Starting
	}
	seen.CookieOverride = output.rewrittenCookie()
	if cookie := output.cookie("env_cookie"); !cookie.IsZero() {
		seen.CookieOverride = &broker.CookieOverride{Source: "RABBITMQ_ERLANG_COOKIE", Cookie: cookie}
	}
	for _, name := range listedName.FindAllString(firstList.FindString(output.fact("remembered")), -1) {
		seen.Members = append(seen.Members, broker.NodeName(name))
	}
	// Starting the machine's one service would start nothing.
	for _, dir := range host.OtherData {
		other := broker.NodeName(path.Base(dir))
		if !seen.HasData && len(n.install.StartCommand) == 0 && slices.Contains(output.facts["other_vm"], other.Prefix()) {
			return broker.Observation{Phase: broker.Unreachable, AnswersAs: other}
		}
	}
	return seen
}
