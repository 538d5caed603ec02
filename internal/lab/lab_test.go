package lab_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-rabbitmq/internal/lab"
)

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func reaches(from, to *lab.Node) bool {
	_, err := from.TryShell(fmt.Sprintf("timeout 1 bash -c ': </dev/tcp/%s/4369'", to.Host))
	return err == nil
}

func TestLayouts(t *testing.T) {
	l := lab.New(t)
	began := time.Now()
	official := l.Launch(lab.Spec{}, "official")[0]
	debian := l.Launch(lab.Spec{Layout: lab.Package, Cookie: "secret"}, "debian")[0]
	tarball := l.Launch(lab.Spec{Layout: lab.Tarball, Config: "channel_max = 77"}, "tarball.lab.test")[0]
	for _, n := range []*lab.Node{official, debian, tarball} {
		n.AwaitBoot()
	}
	t.Logf("three nodes booted in %s", time.Since(began))

	for _, n := range []*lab.Node{official, debian, tarball} {
		expect(t, "node name", strings.Trim(n.Ctl("eval", "node()."), "'"), n.Name)
		n.Declare("q", lab.Classic, nil)
	}
	expect(t, "cookie", debian.Eval("erlang:get_cookie()"), "secret")
	expect(t, "setting", tarball.Eval("rabbit_misc:get_env(rabbit, channel_max, 0)"), "77")
	if out, err := official.TryEval("error(planted)"); err == nil {
		t.Fatalf("an exception evaluated to %s", out)
	}

	official.Cut(debian)
	expect(t, "reached through a cut", reaches(debian, official), false)
	expect(t, "reached beside a cut", reaches(tarball, official), true)
	official.Block("4000-4400")
	expect(t, "reached a blocked port", reaches(tarball, official), false)
	official.Heal()
	expect(t, "reached after healing", reaches(debian, official), true)

	tarball.Kill()
	expect(t, "running after a kill", tarball.Running(), false)
	tarball.Boot()
	official.Replace(lab.Spec{})
	debian.Upgrade(lab.DefaultVersion)
	expect(t, "version before a restart", debian.Eval("rabbit_misc:version()"), `"3.10.8"`)
	debian.Stop()
	// 4.2 cannot read the data of 3.10.
	debian.Shell("rm -r /var/lib/rabbitmq/mnesia && service rabbitmq-server start")
	debian.AwaitBoot()
	expect(t, "version after a restart", debian.Eval("rabbit_misc:version()"), `"`+lab.DefaultVersion+`"`)
	tarball.AwaitBoot()
	expect(t, "queues after a restart", tarball.Eval("rabbit_amqqueue:count()"), "1")
	official.AwaitBoot()
	expect(t, "queues on a new machine", official.Eval("rabbit_amqqueue:count()"), "0")
}

func TestPublisherFindsAPlantedLoss(t *testing.T) {
	l := lab.New(t)
	nodes := l.Start(lab.Spec{}, "mq1")
	node := nodes[0]
	var queues []string
	for _, kind := range []lab.Kind{lab.Classic, lab.Quorum, lab.Stream} {
		queue := string(kind)
		node.Declare(queue, kind, nil)
		node.Declare("counted-"+queue, kind, nil)
		node.Publish("counted-"+queue, 5)
		expect(t, "messages in a "+queue+" queue", node.Count("counted-"+queue), 5)
		queues = append(queues, queue)
	}

	publisher := l.StartPublisher(nodes, queues...)
	node.Pause()
	time.Sleep(3 * time.Second)
	node.Unpause()
	time.Sleep(2 * time.Second)
	if report := publisher.Stop(); report.Reconnects < len(queues) || report.LongestPause.Length < 3*time.Second {
		t.Fatalf("the report does not show the pause: %+v", report)
	}

	channel, err := node.Dial().Channel()
	if err != nil {
		t.Fatal(err)
	}
	if _, ok, err := channel.Get("quorum", true); !ok {
		t.Fatalf("took no message: %v", err)
	}
	if missing := publisher.Missing(node); len(missing) != 1 || !slices.Equal(missing["quorum"], []int{1}) {
		t.Fatalf("missing: got %v, want only the first message of the quorum queue", missing)
	}
}
