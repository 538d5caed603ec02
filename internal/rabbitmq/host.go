package rabbitmq

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/transport"
)

var (
	//go:embed host.sh
	hostSource string
	//go:embed locate.sh
	locateSource string
	//go:embed ask.sh
	askScript string

	// hostScript holds the file that it sources, since the machine has neither.
	hostScript = strings.Replace(hostSource, "\n. ./locate.sh\n", "\n"+locateSource, 1)
)

// Install says where RabbitMQ is on a machine. The zero value fits the
// packages and the official image.
type Install struct {
	CLIDir       string
	CookiePath   string
	DataDir      string
	ServiceUser  string
	Env          map[string]string
	StartCommand []string
	StopCommand  []string
}

// User is the account that the service runs as.
func (i Install) User() string { return cmp.Or(i.ServiceUser, "rabbitmq") }

// hostOutput is what host.sh printed. It can hold cookies, so only what
// secrets has redacted belongs in a message.
type hostOutput struct {
	facts map[string][]string
	// rest is the carrier's own output.
	rest []byte
	// beside means that the node's container is stopped, and another ran the script.
	beside bool
}

var factLine = regexp.MustCompile(`^@([a-z_]+)=(.*)$`)

func parseHostOutput(stdout []byte) hostOutput {
	output := hostOutput{facts: map[string][]string{}}
	for line := range bytes.Lines(stdout) {
		if fact := factLine.FindSubmatch(bytes.TrimRight(line, "\r\n")); fact != nil {
			output.facts[string(fact[1])] = append(output.facts[string(fact[1])], string(fact[2]))
		} else {
			output.rest = append(output.rest, line...)
		}
	}
	return output
}

func (o hostOutput) fact(name string) string { return strings.Join(o.facts[name], "\n") }

func (o hostOutput) cookie(name string) broker.Cookie {
	cookie, _ := broker.ParseCookie(o.fact(name))
	return cookie
}

func (o hostOutput) cookieFile() broker.CookieFile {
	stat := strings.Fields(o.fact("cookie_stat"))
	return broker.CookieFile{
		Path:    o.fact("cookie_path"),
		Cookie:  o.cookie("cookie"),
		Private: len(stat) > 2 && privateMode.MatchString(stat[0]) && stat[2] == o.fact("service_uid"),
		Mounted: o.fact("cookie_mounted") != "",
		Staged:  o.cookie("staged"),
	}
}

// rewrittenCookie is what the node's next container will find in its cookie file.
func (o hostOutput) rewrittenCookie() *broker.CookieOverride {
	if o.fact("rewritten_from") == "" {
		return nil
	}
	return &broker.CookieOverride{Source: o.fact("rewritten_from"), Cookie: o.cookie("rewritten_cookie")}
}

var privateMode = regexp.MustCompile(`^-r..------`)

// cookieTexts are the cookies in the output, valid or not.
func (o hostOutput) cookieTexts() []string {
	return slices.Concat(o.facts["cookie"], o.facts["staged"], o.facts["env_cookie"], o.facts["other_cookie"], o.facts["rewritten_cookie"])
}

var errNoMachine = errors.New("its machine cannot be reached")

// runHost runs one verb of host.sh on the node's machine.
func (n *Node) runHost(ctx context.Context, stdin, verb string, args ...string) (hostOutput, error) {
	return n.runHostAt(ctx, foundVM{}, stdin, verb, args...)
}

// runHostAt is runHost for a VM that need not be found again.
func (n *Node) runHostAt(ctx context.Context, vm foundVM, stdin, verb string, args ...string) (output hostOutput, err error) {
	defer func() { err = n.secrets.redactError(err) }()
	if n.runner == nil {
		return hostOutput{}, errNoMachine
	}
	container, contained := n.runner.(*transport.Container)
	var argv []string
	if len(n.install.Env) > 0 {
		argv = []string{"env"}
	}
	for _, name := range slices.Sorted(maps.Keys(n.install.Env)) {
		argv = append(argv, name+"="+n.install.Env[name])
	}
	argv = append(argv, "/bin/sh", "-c", hostScript, "terraform-provider-rabbitmq", verb, string(n.name),
		n.install.CLIDir, n.install.CookiePath, n.install.DataDir, n.install.User(), strconv.FormatBool(contained),
		strconv.FormatBool(len(n.install.StartCommand) > 0), n.Places().lines(), askScript, vm.note)
	argv = append(argv, args...)

	result, err := n.runner.Run(ctx, argv, []byte(stdin))
	if contained && errors.Is(err, transport.ErrContainerStopped) {
		return n.runBeside(ctx, container, argv, stdin)
	}
	if err != nil {
		return hostOutput{}, err
	}
	return n.readResult(result)
}

// Ping returns when the node's machine answers at all, whatever its VM does.
func (n *Node) Ping(ctx context.Context) error {
	if n.runner == nil {
		return errNoMachine
	}
	_, err := n.runner.Run(ctx, []string{"/bin/sh", "-c", ":"}, nil)
	return err
}

// runBeside reaches the files of a stopped container. Only those on its
// volumes are its own: the others come from the image.
func (n *Node) runBeside(ctx context.Context, container *transport.Container, argv []string, stdin string) (hostOutput, error) {
	state, err := container.State(ctx)
	if err != nil {
		return hostOutput{}, err
	}
	result, err := container.RunBeside(ctx, argv, []byte(stdin))
	if err != nil {
		return hostOutput{}, err
	}
	output, err := n.readResult(result)
	output.beside = true
	onVolume := func(path string) bool {
		return slices.ContainsFunc(state.Volumes, func(volume string) bool { return strings.HasPrefix(path+"/", volume+"/") })
	}
	if path := output.fact("data_dir"); path != "" && !onVolume(path) {
		output.facts["has_data"] = []string{"unknown"}
	}
	if path := output.fact("staged_path"); path != "" && !onVolume(path) {
		return output, broker.Permanent(fmt.Errorf("its container is stopped and %s is not on a volume: start the container", path))
	}
	return output, err
}

func (n *Node) readResult(result transport.Result) (hostOutput, error) {
	output := parseHostOutput(result.Stdout)
	n.secrets.add(output.cookieTexts()...)
	switch {
	case output.fact("fatal") != "":
		return output, broker.Permanent(errors.New(output.fact("fatal")))
	case output.fact("missing") != "":
		return output, fmt.Errorf("RabbitMQ is not installed yet, or cli_dir and env do not lead to it: %s", output.fact("missing"))
	case output.fact("failed") != "":
		return output, errors.New(output.fact("failed"))
	case output.fact("end") == "":
		return output, fmt.Errorf("the command ended early with status %d: %s", result.ExitCode, n.secrets.excerpt(string(result.Stderr)+string(output.rest)))
	}
	return output, nil
}
