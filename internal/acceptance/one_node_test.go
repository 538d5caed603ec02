package acceptance

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/lab"
	"terraform-provider-rabbitmq/internal/rabbitmq"
	"terraform-provider-rabbitmq/internal/transport"
)

// direct reaches a node without Terraform, for what no plan asks of it.
func (s *story) direct(node *lab.Node, install ...rabbitmq.Install) *rabbitmq.Node {
	pool := transport.NewPool()
	s.Cleanup(pool.Close)
	return rabbitmq.NewNode(broker.NodeName(node.Name), pool.Container(s.DockerHost(), node.Container), append(install, rabbitmq.Install{})[0])
}

func expectPermanent(t testing.TB, err error, text string) {
	t.Helper()
	if !broker.IsPermanent(err) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want a permanent error with %q", err, text)
	}
}

// The nodes have nothing to do with each other, and only share their boot.
func TestContainersThatForget(t *testing.T) {
	s := newStory(t)
	const cookie = "QX7MZ4KW2RJ9VD5HB8NC3TG6"
	bitnami := s.Launch(lab.Spec{AutoRemove: true, Cookie: cookie, Env: map[string]string{"RABBITMQ_ERL_COOKIE": cookie}}, "a")[0]
	operator := s.start(lab.Spec{
		Tmpfs: map[string]string{"/var/lib/rabbitmq/mnesia": "100m"},
		Env:   map[string]string{"RABBITMQ_ENABLED_PLUGINS_FILE": "/operator/enabled_plugins"},
		Files: map[string]string{"/operator/enabled_plugins": "[]."},
	}, "b")[0]
	bitnami.AwaitBoot()
	cases := []struct {
		node         *lab.Node
		source, loss string
	}{
		{bitnami, "RABBITMQ_ERL_COOKIE", "--rm"},
		{operator, "the Cluster Operator's erlang-cookie Secret", "tmpfs"},
	}

	for _, test := range cases {
		s.part(t, "a rotation under "+test.source, func(s *story) {
			s.Workspace = s.Lab.Workspace()
			s.withCookie = []string{}
			s.declare([]*lab.Node{test.node})
			s.Apply()
			s.withCookie = []string{`rotation_id = "1"`}
			s.declare([]*lab.Node{test.node})
			s.refused("Cookie cannot be changed", test.node.Name+" takes its cookie from "+test.source)
		})
	}
	for _, test := range cases {
		s.part(t, "a restart with "+test.loss, func(s *story) {
			s.Workspace = s.Lab.Workspace()
			before := incarnation(test.node)
			s.declare([]*lab.Node{test.node}, `restart_triggers = { config = "1" }`)
			s.Apply()
			s.declare([]*lab.Node{test.node}, `restart_triggers = { config = "2" }`)
			s.expect(s.TryApply(), 1, "Stopping would delete the machine")
			s.expectInService(test.node)

			// A stop command ends the container too, when the node is its main process.
			for _, install := range []rabbitmq.Install{{}, {StartCommand: []string{"true"}, StopCommand: []string{"rabbitmqctl", "shutdown"}}} {
				expectPermanent(s, s.direct(test.node, install).StopService(s.Context(), broker.Booting), test.loss)
			}
			equal(s, "the node", incarnation(test.node), before)
		})
	}
}

func TestFailuresOfOneNode(t *testing.T) {
	s := newStory(t)
	a := s.start(lab.Spec{}, "a")[0]
	s.withCookie = []string{}
	s.declare([]*lab.Node{a})
	s.Apply()
	cookie := cookieOf(a)
	sum := md5.Sum([]byte(cookie))
	hash := base64.StdEncoding.EncodeToString(sum[:])
	expectNoSecret := func(t testing.TB, text string, secrets ...string) {
		t.Helper()
		for _, secret := range secrets {
			if at := strings.Index(text, secret); at >= 0 {
				t.Errorf("a secret is in: %s", text[max(0, at-200):min(len(text), at+100)])
			}
		}
	}

	s.part(t, "a failed call quotes no cookie", func(s *story) {
		a.Shell(`cat >/opt/rabbitmq/sbin/erl_call <<-'END'
			#!/bin/sh
			program=$(cat)
			case $program in *set_fallback_secret*)
				printf '{exit,<<"%s">>,<<"%.12s"...>>} hash ` + hash + `' "$(cat /var/lib/rabbitmq/.erlang.cookie.new)" ` + cookie + `; exit 1 ;;
			esac
			PATH=${PATH#*/opt/rabbitmq/sbin:}
			printf '%s\n' "$program" | erl_call "$@"
		END
		chmod +x /opt/rabbitmq/sbin/erl_call`)
		defer a.Shell("rm -f /opt/rabbitmq/sbin/erl_call /var/lib/rabbitmq/.erlang.cookie.new")
		s.withCookie = []string{`rotation_id = "1"`, `timeouts = { update = "3s" }`}
		s.declare([]*lab.Node{a})
		applied := s.expect(s.TryApply(), 1)
		log, _ := os.ReadFile(s.log)
		equal(s, "whether the log has the failure", strings.Contains(string(log), "{exit,"), true)
		expectNoSecret(s, applied.Text+string(log), cookie[:12], hash, a.Shell("cat /var/lib/rabbitmq/.erlang.cookie.new"))
	})

	s.part(t, "the note of lost queues", func(s *story) {
		// The node's name is replaced in the encoded term, so that it is no atom yet.
		note := func(term string) {
			a.Eval(`rabbit_runtime_parameters:set_global(terraform_cluster_lost_queues,
				base64:encode(binary:replace(term_to_binary(` + term + `), <<"known">>, <<"never">>, [global])), <<"test">>)`)
		}
		note("[known_atom]")
		expectPermanent(s, s.direct(a).Finish(s.Context(), ""), "clear_global_parameter")
		equal(s, "whether the note made an atom", a.Eval(`is_atom(catch list_to_existing_atom("never_atom"))`), "false")

		note(`[begin Name = rabbit_misc:r(<<"/">>, queue, Type), {Name, ['rabbit@known'], false, [{<<"x-queue-type">>, longstr, Type}],
			[{binding, rabbit_misc:r(<<"/">>, exchange, <<"amq.direct">>), <<"key">>, Name, []}]} end || Type <- [<<"classic">>, <<"foreign">>]]`)
		if err := s.direct(a).Finish(s.Context(), ""); err != nil {
			s.Fatal(err)
		}
		equal(s, "the queues and bindings", a.Eval(`{[binary_to_list(element(4, amqqueue:get_name(Q))) || Q <- rabbit_amqqueue:list()],
			length(rabbit_binding:list_explicit())}`), `{["classic"], 1}`)
	})

	s.part(t, "a stop in the first second takes effect", func(s *story) { stopAtOnce(s, a, s.direct(a)) })

	s.part(t, "a failed boot is explained", func(s *story) {
		node := s.direct(a)
		a.Boot()
		a.AwaitBoot()
		equal(s, "the log of a boot that worked", node.BootLog(s.Context()), "")
		a.Shell("echo 'mistyped_" + cookie + " = 1' >/etc/rabbitmq/rabbitmq.conf")
		a.Stop()
		a.Boot()
		s.Docker("wait", a.Container)
		log := node.BootLog(s.Context())
		s.Log(log)
		if !strings.Contains(log, "mistyped_") {
			s.Errorf("the log lacks the cause")
		}
		expectNoSecret(s, log, cookie)
	})
}

// stopAtOnce starts a node and stops it before its VM listens.
func stopAtOnce(s *story, machine *lab.Node, node *rabbitmq.Node) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
	defer cancel()
	machine.Stop()
	machine.Boot()
	if err := node.StopService(ctx, broker.Starting); err != nil {
		s.Fatal(err)
	}
	equal(s, "the phase", node.Observe(ctx).Phase, broker.Down)
	equal(s, "the container's exit code", s.Docker("inspect", "--format", "{{.State.ExitCode}}", machine.Container), "0")
}

func TestFailuresOfAService(t *testing.T) {
	needs(t, "WIDE")
	s := newStory(t)
	const cookie = "QX7MZ4KW2RJ9VD5HB8NC3TG6"
	a := s.start(lab.Spec{Layout: lab.Package, Cookie: cookie, Env: map[string]string{"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-setcookie " + cookie}}, "a")[0]
	node := s.direct(a, rabbitmq.Install{StartCommand: []string{"/etc/init.d/rabbitmq-server", "start"}})

	s.part(t, "output with no final newline", func(s *story) {
		a.Shell(`printf '#!/bin/sh\nprintf refused; exit 1\n' | tee /usr/local/bin/erl_call >/usr/local/bin/rabbitmqctl; chmod +x /usr/local/bin/*`)
		defer a.Shell("rm /usr/local/bin/erl_call /usr/local/bin/rabbitmqctl")
		seen := node.Observe(s.Context())
		equal(s, "the phase", seen.Phase, broker.LockedOut)
		equal(s, "the problem", fmt.Sprint(seen.Problem, node.Revive(s.Context())), "refused the node did not reply: refused")
	})

	s.part(t, "a stop in the first second takes effect", func(s *story) { stopAtOnce(s, a, node) })

	s.part(t, "a failed boot is explained", func(s *story) {
		a.Shell("echo 'listeners.tcp.default = 22' >/etc/rabbitmq/rabbitmq.conf")
		a.Boot()
		s.eventually("the log names the cause", func() bool { return strings.Contains(node.BootLog(s.Context()), "could_not_start_listener") })
		s.Log(node.BootLog(s.Context()))
	})
}

// Asked for its metadata during its boot, a node compiles Khepri's functions. The boot
// does that too, and fails if it loses the race to start the process that both need.
func TestLookingLeavesABootAlone(t *testing.T) {
	needs(t, "WIDE")
	for _, version := range []string{mnesia, "4.1.3", khepri} {
		t.Run(version, func(t *testing.T) {
			s := newStory(t)
			a := s.start(lab.Spec{Version: version}, "a")[0]
			driver := s.driverOf(a)
			id := driver.Observe(t.Context()).ClusterID
			a.Stop()
			a.Boot()
			var phases []broker.Phase
			for deadline := time.Now().Add(time.Minute); ; {
				seen := driver.Observe(t.Context())
				if phases = append(phases, seen.Phase); seen.Phase == broker.Running {
					break
				}
				if seen.Phase == broker.Booting {
					// So early in a boot, a recovery's look may well fail.
					_, _ = driver.Inventory(t.Context(), broker.InventoryScope{Catalog: true, Recovery: true})
				}
				if time.Now().After(deadline) || seen.ClusterID != "" && seen.ClusterID != id {
					t.Fatalf("the node is %s, with the ID %q", seen.Phase, seen.ClusterID)
				}
			}
			// A node that seemed down or stopped on its way up would be started again, or joined if it is blank.
			if got := fmt.Sprint(slices.Compact(phases)); strings.Replace(got, "[down ", "[", 1) != "[starting booting running]" {
				t.Errorf("the boot shows as %s", got)
			}
			equal(t, "the calls that RabbitMQ had to retry", strings.Count(s.Docker("logs", a.Container), "Mnesia->Khepri fallback handling"), 0)

			a.Eval("rabbit_boot_state:set(booting)")
			equal(t, "the ID of a node that is late in its boot", driver.Observe(t.Context()).ClusterID, id)
			a.Eval("rabbit_boot_state:set(ready)")

			s.scene("a start holds a name from before the boot until it has seen the node ready")
			s.eventually("the start has ended", func() bool { return a.Eval("whereis(rabbit_boot)") == "undefined" })
			a.Eval("register(rabbit_boot, spawn(fun() -> timer:sleep(900), application:set_env(test, seen, rabbit_boot_state:get()) end))")
			own := broker.Names{broker.NodeName(a.Name)}
			must(driver.Erase(t.Context(), broker.Erasure{Nodes: own, Consented: own}))
			equal(t, "what a start sees that a stop follows at once", a.Eval("application:get_env(test, seen, nothing)"), "ready")
			a.Eval("register(rabbit_boot, spawn(timer, sleep, [60000]))")
			equal(t, "the phase of a node whose start has just begun", driver.Observe(t.Context()).Phase, broker.Booting)
		})
	}
}

func TestLooksFollowANodeFromOneVMToTheNext(t *testing.T) {
	s := newStory(t)
	a := s.start(lab.Spec{Layout: lab.Package, Version: khepri}, "a")[0]
	driver := s.driverOf(a)
	first := driver.Observe(t.Context())
	a.Stop()
	equal(t, "the phase once the VM has ended", driver.Observe(t.Context()).Phase, broker.Down)
	a.Boot()
	a.AwaitBoot()
	second := driver.Observe(t.Context())
	equal(t, "whether the next VM is another", second.Phase == broker.Running && second.Incarnation != first.Incarnation, true)

	a.Stop()
	a.Shell("echo RABBITMQ_DIST_PORT=25999 >>/etc/rabbitmq/rabbitmq-env.conf")
	a.Boot()
	a.AwaitBoot()
	moved := slices.ContainsFunc(driver.Observe(t.Context()).Listeners, func(listener broker.Listener) bool { return listener.Port == 25999 })
	equal(t, "whether the VM is found on its new port", moved, true)
	equal(t, "the error of a call to it", driver.SetClusterName(t.Context(), "moved"), nil)
}
