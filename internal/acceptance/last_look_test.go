package acceptance

import (
	"net"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/lab"
)

// These words are only in the programs that remove a member and that erase a joiner.
const removalWord, erasureWord = "forget_member", "Unconsented"

// applyWithChange applies, and calls change between the provider's last
// inventory and the first program with word that it sends to node.
func (s *story) applyWithChange(node *lab.Node, word string, change func()) *lab.Process {
	s.Helper()
	node.Shell(`rm -f /tmp/held /tmp/released; cat >/opt/rabbitmq/sbin/erl_call <<-'END'
		#!/bin/sh
		program=$(cat)
		case $program in *` + word + `*) touch /tmp/held; until [ -e /tmp/released ]; do sleep 0.05; done ;; esac
		PATH=${PATH#*/opt/rabbitmq/sbin:}
		printf '%s\n' "$program" | erl_call "$@"
	END
	chmod +x /opt/rabbitmq/sbin/erl_call`)
	apply := s.StartApply()
	s.eventually("the step begins", func() bool {
		if apply.Exited() {
			s.Fatalf("the apply ended before the step:\n%s", apply.Wait().Raw)
		}
		_, err := node.TryShell("test -e /tmp/held")
		return err == nil
	})
	change()
	node.Shell("touch /tmp/released")
	return apply
}

// whenClosing has node run an expression once it takes no more clients. A
// connection that says nothing keeps the node closing for long enough.
func (s *story) whenClosing(node *lab.Node, expression string) {
	s.Helper()
	silent, err := net.Dial("tcp", node.Address(5672))
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { _ = silent.Close() })
	node.Eval(`[{Listener, _} | _] = ranch_server:get_listener_sups(),
		spawn(fun Watch() -> case catch ranch:get_status(Listener) of running -> timer:sleep(2), Watch(); _ -> ` + expression + ` end end), ok`)
}

// expectInService requires a node that runs, is not marked, and takes clients.
func (s *story) expectInService(node *lab.Node) {
	s.Helper()
	equal(s, "the state of "+node.Name, node.Eval(`{rabbit_boot_state:get(), rabbit_maintenance:is_being_drained_local_read(node()),
		lists:usort([ranch:get_status(Listener) || {Listener, _} <- ranch_server:get_listener_sups()])}`), "{ready, false, [running]}")
	_ = node.Dial().Close()
}

const pluginFile = dataDirOfB + "/plugin.db"

func TestTheLastLook(t *testing.T) { onKhepriFirst(t, lastLook) }

func lastLook(t *testing.T, spec lab.Spec) {
	s := newStory(t)
	spec.Tmpfs = map[string]string{"/var/lib/rabbitmq/mnesia": "200m"}
	spec.Config = "disk_free_limit.absolute = 1"
	a, b := s.startPair(spec)
	both := func(s *story) { s.declare([]*lab.Node{a, b}, `seed_node = "rabbit@a"`); s.Apply() }
	shrink := func(s *story) {
		both(s)
		s.declare([]*lab.Node{a}, "allow_majority_change = true", `timeouts = { update = "25s" }`)
	}

	s.part(t, "data reaches a joiner", func(s *story) {
		s.declare([]*lab.Node{a, b}, `seed_node = "rabbit@a"`)
		apply := s.applyWithChange(b, erasureWord, func() { b.Shell("echo data >" + pluginFile) })
		defer b.Shell("rm -f " + pluginFile)
		s.expect(apply.Wait(), 1, "plugin.db")
		s.expectInService(b)
	})

	s.part(t, "a transient queue reaches a leaver", func(s *story) {
		shrink(s)
		apply := s.applyWithChange(a, removalWord, func() {
			connection := b.Dial()
			defer connection.Close()
			channel, err := connection.Channel()
			if err == nil {
				_, err = channel.QueueDeclare("transient", false, false, false, false, amqp.Table{"x-queue-type": "classic"})
			}
			if err != nil {
				s.Fatal(err)
			}
			b.Publish("transient", 5)
		})
		s.expect(apply.Wait(), 1, `"transient"`)
		s.expectInService(b)
		equal(s, "the messages", a.Count("transient"), 5)
		a.Eval(`{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, queue, <<"transient">>)), rabbit_amqqueue:delete(Q, false, false, <<"test">>)`)
	})

	s.part(t, "data reaches a leaver as it closes", func(s *story) {
		shrink(s)
		apply := s.applyWithChange(a, removalWord, func() { s.whenClosing(b, `file:write_file("`+pluginFile+`", "data")`) })
		defer b.Shell("rm -f " + pluginFile)
		s.expect(apply.Wait(), 1, "plugin.db")
		s.expectInService(b)
	})

	s.part(t, "a leaver begins to boot", func(s *story) {
		both(s)
		// A boot holds this name before it sets any state.
		b.Eval("register(rabbit_boot, spawn(timer, sleep, [60000])), rabbit_boot_state:set(stopped)")
		_, err := s.driverOf(a).Remove(s.Context(), broker.Removal{Leaver: broker.NodeName(b.Name)})
		b.Eval("exit(whereis(rabbit_boot), kill), rabbit_boot_state:set(ready)")
		if err == nil || !strings.Contains(err.Error(), "it has begun to start or stop") {
			s.Fatalf("the removal ended with %v", err)
		}
		s.expectInService(b)
	})

	s.part(t, "a job that hangs is ended", func(s *story) {
		shrink(s)
		usual := s.Env
		s.Env = append(s.Env, "RABBITMQ_CLUSTER_JOB_TIMEOUT=4s")
		apply := s.applyWithChange(a, removalWord, func() { s.whenClosing(b, "sys:suspend(file_server_2)") })
		s.Env = usual
		defer b.Eval("sys:resume(file_server_2)")
		s.expect(apply.Wait(), 1, "did not finish within 4 s")
		equal(s, "the job", a.Eval("whereis(terraform_cluster_job)"), "undefined")
		s.expectInService(b)
	})

	s.part(t, "a leaver's disk is full", func(s *story) {
		shrink(s)
		before := incarnation(b)
		// A disk with no byte left would crash the node before the provider came.
		b.Shell("cd /var/lib/rabbitmq/mnesia; head -c $(($(df --output=avail . | tail -n 1) - 512))K /dev/zero >filler")
		defer b.Shell("rm /var/lib/rabbitmq/mnesia/filler")
		applied := s.TryApply()
		if spec.Version == mnesia {
			s.expect(applied, 0)
			return
		}
		attempts := s.steps()
		s.expect(applied, 1, "is full: it has")
		equal(s, "the node", incarnation(b), before)
		if last := attempts[len(attempts)-1]; !strings.HasSuffix(last, "forget rabbit@b") || strings.HasSuffix(attempts[len(attempts)-2], "KiB") {
			s.Errorf("the step was tried again: %q", attempts[len(attempts)-2:])
		}
	})
}

func TestTheRemovingNodeIsKilled(t *testing.T) {
	needs(t, "WIDE")
	s := newStory(t)
	a, b := s.startPair(lab.Spec{Version: khepri})
	s.declare([]*lab.Node{a, b})
	s.Apply()
	a.Declare("orders", lab.Quorum, nil)
	a.Publish("orders", 5)
	s.declare([]*lab.Node{a}, "allow_majority_change = true")

	s.scene("while the leaver is suspended, which then takes clients again")
	apply := s.applyWithChange(a, removalWord, func() { s.whenClosing(b, "sys:suspend(file_server_2)") })
	s.eventually("the leaver hangs", func() bool { return b.Eval("lists:nth(2, element(4, sys:get_status(file_server_2)))") == "suspended" })
	apply.Kill()
	a.Kill()
	b.Eval("sys:resume(file_server_2)")
	s.eventually("the leaver listens", func() bool {
		return b.Eval("lists:usort([ranch:get_status(Listener) || {Listener, _} <- ranch_server:get_listener_sups()])") == "[running]"
	})

	s.scene("while the leaver's data moves")
	b.Shell(`printf '#!/bin/sh\ntouch /tmp/moving; until [ -e /tmp/go ]; do sleep 0.05; done; exec /bin/mv "$@"\n' >/usr/local/bin/mv; chmod +x /usr/local/bin/mv`)
	apply = s.StartApply()
	s.eventually("the data moves", func() bool {
		if apply.Exited() {
			t.Fatalf("the apply ended first:\n%s", apply.Wait().Raw)
		}
		_, err := b.TryShell("test -e /tmp/moving")
		return err == nil
	})
	apply.Kill()
	a.Kill()
	b.Shell("touch /tmp/go")
	s.Apply()
	s.settled()
	equal(t, "the messages", a.Count("orders"), 5)
}
