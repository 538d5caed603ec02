package acceptance

import (
	"archive/zip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"terraform-provider-rabbitmq/internal/lab"
)

func liveCookie(node *lab.Node) string {
	return strings.Trim(node.Eval("atom_to_list(erlang:get_cookie())"), `"`)
}

func (s *story) expectCookie(want string, nodes ...*lab.Node) {
	s.Helper()
	for _, node := range nodes {
		equal(s, "the cookie file of "+node.Name, cookieOf(node), want)
		equal(s, "the live cookie of "+node.Name, liveCookie(node), want)
		equal(s, "the file's mode and owner", node.Shell("stat -c '%a %U' "+node.Install().CookieFile+"*"), "400 "+node.Install().User)
	}
}

func TestCookieRotation(t *testing.T) { onKhepriFirst(t, cookieRotation) }

func cookieRotation(t *testing.T, spec lab.Spec) {
	spec.Plugins = []string{"rabbitmq_shovel", "rabbitmq_federation"}
	s, nodes := formed(t, spec, "a", "b", "c")
	a, b, c := nodes[0], nodes[1], nodes[2]
	old := cookieOf(a)
	s.withCookie = []string{}
	s.declare(nodes)
	s.Apply()
	equal(t, "the cookie that the cluster had", cookieOf(b), old)
	startLinks(t, a)

	s.scene("two rotations drop no connection")
	before, traffic := incarnation(a)+incarnation(b)+incarnation(c), s.traffic(a, b, c)
	for _, id := range []string{"1", "2"} {
		s.withCookie = []string{fmt.Sprintf("rotation_id = %q", id)}
		s.declare(nodes)
		s.Apply()
	}
	report := traffic.Stop()
	t.Logf("longest pause in confirms: %s", report.LongestPause)
	equal(t, "the number of reconnects", report.Reconnects, 0)
	equal(t, "the nodes", incarnation(a)+incarnation(b)+incarnation(c), before)
	if len(cookieOf(a)) < 50 {
		t.Fatalf("the new cookie has only %d characters", len(cookieOf(a)))
	}
	s.expectCookie(cookieOf(a), nodes...)
	if _, err := a.TryCtl("--erlang-cookie", old, "status"); err == nil {
		t.Fatal("the old cookie still works")
	}
	a.Ctl("status")
	s.quiet()

	s.scene("shovel and federation move to nodes that have restarted since")
	for _, node := range []*lab.Node{c, b, a} {
		node.Stop()
		node.Boot()
		node.AwaitBoot()
	}
	s.expectLinks(b)

	s.scene("a rotation that stopped half-way, with a restart in between, is finished")
	half := "half-way" + strings.Repeat("x", 30)
	for _, node := range nodes {
		node.Shell(fmt.Sprintf("f=%s.new; printf %s >$f; chown rabbitmq: $f; chmod 400 $f", node.Install().CookieFile, half))
	}
	c.Shell(fmt.Sprintf("mv %[1]s.new %[1]s", c.Install().CookieFile))
	c.Stop()
	c.Boot()
	s.withCookie = []string{`rotation_id = "3"`}
	s.declare(nodes)
	s.eventually("the node waits at boot", func() bool {
		state, _ := c.TryEval("{rabbit_boot_state:get(), whereis(mnesia_controller) =/= whereis(rabbitmq_metadata)}")
		return state == "{booting, true}"
	})
	s.Apply()
	c.AwaitBoot()
	s.expectCookie(half, nodes...)
	s.settled()
	traffic.Verify(c)

	s.scene("drift in a file, its mode and a VM is shown and repaired")
	a.Shell("echo overwritten >" + a.Install().CookieFile)
	b.Shell("chmod 644 " + b.Install().CookieFile)
	c.Shell(fmt.Sprintf(`printf '%s\r\n' >%s`, half, c.Install().CookieFile))
	s.expect(s.Plan(), 2)
	equal(t, "the operations", strings.Join(s.Operations(theCookie), "; "), "repair the cookie of rabbit@a; repair the cookie of rabbit@b")
	s.Apply()
	s.expectCookie(half, a, b)

	s.scene("a rotation is refused while a member is unlisted or unreachable")
	s.withCookie = []string{`rotation_id = "4"`}
	s.Write(strings.Replace(s.clusterHCL(nodes), "nodes = local.nodes", "nodes = "+s.nodesHCL(nodes[:2]), 1))
	s.refused("Cookie cannot be changed", "rabbit@c is a member of the cluster and is not in nodes")
	s.declare(nodes)
	c.Remove()
	s.refused("Cookie cannot be changed", "A rotation has to reach every node")
}

// startLinks makes a shovel and a federation link with passwords in their URIs.
func startLinks(t *testing.T, node *lab.Node) {
	t.Helper()
	for _, queue := range []string{"shovel-in", "shovel-out", "federated-out"} {
		node.Declare(queue, lab.Quorum, nil)
	}
	const uri = "amqp://guest:guest@localhost"
	node.Eval(fmt.Sprintf(`Set = fun(Component, JSON) -> ok = rabbit_runtime_parameters:parse_set(<<"/">>, Component, <<"link">>, JSON, none) end,
		Set(<<"shovel">>, %q), Set(<<"federation-upstream">>, %q),
		ok = rabbit_policy:parse_set(<<"/">>, <<"federate">>, <<"^amq.fanout$">>, %q, <<"0">>, <<"exchanges">>, <<"test">>)`,
		`{"src-uri":"`+uri+`","src-queue":"shovel-in","dest-uri":"`+uri+`","dest-queue":"shovel-out","reconnect-delay":1}`,
		`{"uri":"`+uri+`","exchange":"amq.topic","reconnect-delay":1}`, `{"federation-upstream":"link"}`))
	bind(t, node, "federated-out", "amq.fanout", "#")
}

func (s *story) expectLinks(node *lab.Node) {
	s.Helper()
	node.Publish("shovel-in", 3)
	s.eventually("the shovel has moved its messages", func() bool { return node.Count("shovel-out") == 3 })
	connection := node.Dial()
	defer func() { _ = connection.Close() }()
	channel, err := connection.Channel()
	if err != nil {
		s.Fatal(err)
	}
	s.eventually("federation has passed on a message", func() bool {
		return channel.Publish("amq.topic", "key", false, false, amqp.Publishing{}) == nil && node.Count("federated-out") > 0
	})
}

func TestSecretsStayOut(t *testing.T) {
	const marker = "MARKER-cookie-5f3a9c 'q' $(x)"
	s := newStory(t)
	running := s.start(lab.Spec{Layout: lab.Package}, "a")[0]
	stopped := s.Launch(lab.Spec{Layout: lab.Package, Stopped: true}, "b")[0]
	nodes := []*lab.Node{running, stopped}
	s.Env = append(s.Env, "TF_LOG=TRACE", "TF_LOG_PROVIDER=TRACE", "TF_VAR_cookie="+marker+"\r\n")
	for _, node := range nodes {
		node.Shell(`nohup sh -c 'while :; do cat /proc/[0-9]*/cmdline | tr "\0" " "; echo; sleep 0.02; done' >/arguments 2>/dev/null & echo $! >/sampler`)
	}

	s.scene("a running node and one that never started take a write-only value, and the ephemeral resource reads it back")
	s.withCookie = []string{"value_wo = var.cookie"}
	s.Write(s.clusterHCL(nodes) + `
variable "cookie" {
  type      = string
  ephemeral = true
}
ephemeral "rabbitmq_erlang_cookie" "read" {
  nodes       = local.nodes
  fingerprint = rabbitmq_erlang_cookie.main.fingerprint
  lifecycle {
    postcondition {
      condition     = self.value == trimspace(var.cookie)
      error_message = "Another cookie."
    }
  }
}`)
	const opened = "ephemeral.rabbitmq_erlang_cookie.read: Opening complete"
	printed := s.expect(s.Plan(), 2).Raw
	plan := unzipped(t, filepath.Join(s.Dir, lab.PlanFile))
	printed += s.expect(s.Run("apply", lab.PlanFile), 0, opened).Raw + s.quiet(opened).Raw
	s.expectCookie(marker, nodes...)

	places := map[string]string{"the CLI's output": printed, "the saved plan": plan}
	for _, path := range []string{s.log, filepath.Join(s.Dir, "terraform.tfstate")} {
		content, err := os.ReadFile(path)
		if err != nil || len(content) == 0 {
			t.Fatalf("%s: %d bytes, %v", path, len(content), err)
		}
		places[path] = string(content)
	}
	keyLine := strings.Split(s.PrivateKey(), "\n")[2]
	for _, node := range nodes {
		// The search below has the secrets in its own arguments.
		node.Shell("kill $(cat /sampler) && sleep 0.5")
		places["the arguments on "+node.Host] = node.Shell("grep -a erl_call /arguments | sort -u")
		holders := node.Shell(fmt.Sprintf("grep -rlF -e MARKER-cookie -e %q /arguments /tmp /dev/shm /var/log /var/lib/rabbitmq /home /etc /run 2>/dev/null; true", keyLine))
		equal(t, "the files with a secret on "+node.Host, holders, node.Install().CookieFile)
	}
	for place, content := range places {
		if content == "" || strings.Contains(content, "MARKER-cookie") || strings.Contains(content, keyLine) {
			t.Errorf("%s is empty or holds a secret", place)
		}
	}
}

func unzipped(t *testing.T, path string) string {
	t.Helper()
	archive, err := zip.OpenReader(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = archive.Close() }()
	var all strings.Builder
	for _, file := range archive.File {
		content, err := file.Open()
		if err == nil {
			_, err = io.Copy(&all, content)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return all.String()
}

func TestCookieOverrides(t *testing.T) {
	s := newStory(t)
	byVariable := s.Launch(lab.Spec{Env: map[string]string{"RABBITMQ_ERLANG_COOKIE": "from-the-environment"}}, "a")[0]
	byFlag := s.Launch(lab.Spec{Cookie: "in-the-file", Env: map[string]string{"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-setcookie from-a-flag"}}, "b")[0]
	byVariable.AwaitBoot()
	s.eventually("the other has booted", func() bool {
		_, err := byFlag.TryCtl("--erlang-cookie", "from-a-flag", "await_startup")
		return err == nil
	})
	nodes := []*lab.Node{byVariable, byFlag}

	s.declare(nodes)
	s.refused("rabbit@b has a different cookie from rabbit@a", "takes its cookie from -setcookie")
	s.withCookie = []string{`value_wo = "wanted"`}
	s.declare(nodes)
	s.refused("rabbit@a takes its cookie from RABBITMQ_ERLANG_COOKIE", "rabbit@b takes its cookie from -setcookie")
}
