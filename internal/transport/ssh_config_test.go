package transport_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/transport"
)

// completed is the given target after a file with that text, which its error calls config.
func completed(t *testing.T, text string, given transport.SSHTarget) (transport.SSHTarget, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	config, err := transport.ReadSSHConfig(path)
	if err == nil {
		given, err = config.Complete(given)
	}
	if err != nil {
		err = errors.New(strings.ReplaceAll(err.Error(), path, "config"))
	}
	return given, err
}

// route is the way to a host, as the file and the given settings describe it.
func route(t *testing.T, text string, given transport.SSHTarget) string {
	t.Helper()
	given, err := completed(t, text, given)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%q %v %v %v", given.ProxyCommand, given.Jumps, given.Bastion, given.SSHEndpoint)
}

func TestSSHConfig(t *testing.T) {
	const file = `# the brokers
Host mq*
  HostName %h.internal
  ProxyJump inner

Host inner
  ProxyJump gate@outer:2200
Host outer i-*
  ProxyCommand tunnel %h %p
Host round
  ProxyJump round
Host odd
  Port ssh
Host *
  User ops
`
	to := func(host, user string) transport.SSHTarget {
		return transport.SSHTarget{SSHEndpoint: transport.SSHEndpoint{Host: host, User: user}}
	}
	ownProxy, ownBastion := to("mq1", "me"), to("mq1", "")
	ownProxy.ProxyCommand, ownBastion.Bastion = []string{"own"}, &transport.SSHEndpoint{Host: "other"}
	for want, given := range map[string]transport.SSHTarget{
		`["sh" "-c" "exec tunnel %h %p"] [gate@outer:2200] ops@inner:22 ops@mq1.internal:22`: to("mq1", ""),
		`["own"] [] <nil> me@mq1.internal:22`:                                                ownProxy,
		`[] [] ops@other:22 ops@mq1.internal:22`:                                             ownBastion,
		`config: its ProxyJump settings go round in a circle`:                                to("round", ""),
		`config: the Port of odd is "ssh"`:                                                   to("odd", ""),
		`config: "i-$(id)" cannot stand for %h in a ProxyCommand, which a shell reads`:       to("i-$(id)", ""),
	} {
		for _, text := range []string{file, strings.TrimSpace(file), "\ufeff" + strings.ReplaceAll(file, "\n", " \r\n")} {
			if got := route(t, text, given); got != want {
				t.Errorf("%q gives %s, want %s", text, got, want)
			}
		}
	}
	if got := route(t, "Match exec true\n", to("a", "")); !strings.HasPrefix(got, "config cannot be used") {
		t.Errorf("Match exec gives %s", got)
	}
}

func TestAProxyCommandThatFailsSaysWhy(t *testing.T) {
	target := transport.SSHTarget{
		SSHEndpoint:  transport.SSHEndpoint{Host: "i-1", User: "ops", Password: password},
		ProxyCommand: []string{"sh", "-c", `echo "$1 is not connected" >&2; exit 3`, "sh", "%r@%h:%p 100%%"},
	}
	if _, err := newPool(t).SSH(target).Run(t.Context(), []string{"true"}, nil); err == nil || !strings.Contains(err.Error(), "ops@i-1:22 100% is not connected") {
		t.Errorf("got %v", err)
	}
	target.ProxyCommand = []string{filepath.Join(t.TempDir(), "missing")}
	if _, err := newPool(t).SSH(target).Run(t.Context(), []string{"true"}, nil); !broker.IsPermanent(err) {
		t.Errorf("a missing program gives %v", err)
	}
}

func TestKnownHostsFileOfAnSSHConfig(t *testing.T) {
	for value, want := range map[string]string{
		"~/.ssh/one ~/.ssh/two": "~/.ssh/one", `"/a b/one"`: "/a b/one", `"/a b/one" "/two"`: "/a b/one", `"/a b/one" two`: "/a b/one", "none": "",
	} {
		target, err := completed(t, "UserKnownHostsFile "+value, transport.SSHTarget{SSHEndpoint: transport.SSHEndpoint{Host: "a"}})
		if err != nil || target.KnownHostsFile != want {
			t.Errorf("%s gives %q (%v), want %q", value, target.KnownHostsFile, err, want)
		}
	}
}
