package provider

import (
	"context"
	"strings"
	"testing"
	"time"
)

var consenting = object{"membership": object{"allow_data_loss": true}}

// deletes runs the saved Deletes of some hosts, one after another, and returns the last result.
func (e *estate) deletes(hosts string) (last result) {
	server, _ := e.process()
	for _, host := range strings.Fields(hosts) {
		saved := e.saved[host]
		last = e.memberships[host].deleteOn(context.Background(), server, &saved)
	}
	return last
}

func TestAroundAnUnfinishedHandover(t *testing.T) {
	old, next := image("a b c", "1"), image("a b c", "2")
	oldOnVolumes, nextOnVolumes := old.with("a b c", onVolume), next.with("a b c", onVolume)

	estateStory(t, "peer discovery brings the old machine back", old, func(e *estate) {
		e.plan(next)
		e.expect(e.deletes("a"), false)
		e.Happen("discovered a")
		e.expect(e.deletes("b"), true, awaitsTurn)
	})
	estateStory(t, "a Delete stands in for a membership that is still in state", oldOnVolumes, func(e *estate) {
		e.plan(nextOnVolumes)
		a := *e.memberships["a"]
		e.deletes("a")
		*e.memberships["a"] = a
		e.Happen("started a")
		time.Sleep(time.Minute)
		e.deletes("b")
		e.Happen("started b")
		time.Sleep(time.Minute)
		if e.expect(e.deletes("a"), false, "!stays a member"); e.Snapshot("rabbit@a").Running {
			e.Fatalf("the node still runs")
		}
	})
	estateStory(t, "a destroy, where the other machines have no membership", old, func(e *estate) {
		e.order, e.killAfter = createsLast, 90*time.Second
		e.plan(next)
		e.fails(next)
		time.Sleep(time.Minute)
		e.expect(e.plan(nil), true, awaitsTurn, "Finish")
	})
	estateStory(t, "the other members are removed, the last with consent", old.with("c", consenting), func(e *estate) {
		e.expect(e.plan(image("a", "2")), false)
		e.expect(e.deletes("a b c"), true, awaitsTurn)
		e.Happen("destroyed a")
		e.lostOnly()
	})
	estateStory(t, "spent consent, and a volume that is not mounted", oldOnVolumes.with("a", consenting), func(e *estate) {
		changed := oldOnVolumes.with("a", nextOnVolumes["a"]).with("a", consenting)
		e.plan(changed)
		if e.fails(changed, "Node came back without its data"); !e.memberships["a"].state.IsNull() {
			e.Fatalf("the membership has given up the node's data")
		}
	})
	estateStory(t, "the volume is replaced after the Delete has counted on it", oldOnVolumes, func(e *estate) {
		e.plan(nextOnVolumes)
		e.deletes("a")
		e.plan(nextOnVolumes.with("a", object{"volume_id": unknown{"new"}}))
		e.expect(e.saved["a"], true, soleHome, `"on-a"`)
		e.expect(e.plan(nextOnVolumes), false)
	})
	estateStory(t, "claims that no membership holds, and an unknown map", old, func(e *estate) {
		e.refuses(object{"nodes": unknown{machines("a b c", nil)}}, notChecked)
		server, _ := e.process()
		for _, host := range old.hosts() {
			e.expect(e.memberships[host].planOn(server, e.saved[host].config.with(object{"node": machine(host)})), false)
		}
		e.expect(e.planOn(server, object{"nodes": unknown{machines("a b c", nil)}}), false)
	})
}

func TestBesideAMachineThatNoMembershipGuards(t *testing.T) {
	for name, change := range map[string]object{
		"a Delete": nil, "a handover": membership("e", "a b", newImage), "a retirement": membership("e", "a b", object{"retire": true}),
	} {
		storyOn(t, onKhepri, name, "a b c d", func(w *workspace) {
			e := newWorkspace(w, w.Sim, "rabbitmq_node_membership")
			w.Happen("alone e")
			e.applies(membership("e", "a b", nil))
			server, _ := w.process()
			w.expect(e.planOn(server, change), false)
			w.expect(w.planOn(server, cluster("a b c", nil)), true, notChecked, "separate applies")
		})
	}
}
