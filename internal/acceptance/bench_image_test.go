package acceptance

import (
	"fmt"
	"testing"
	"time"

	"terraform-provider-rabbitmq/internal/lab"
)

func BenchmarkNewImage(b *testing.B) {
	spec := lab.Spec{Version: khepri}
	f := newFleet(b, spec, threeHosts...)
	f.Apply()
	f.declared[0].Declare("orders", lab.Quorum, nil)
	f.declared[0].Declare("jobs", lab.Classic, nil)
	f.declared[0].Publish("jobs", 1000)
	seed, joiner := f.start(spec, "seed")[0], f.Reserve(spec, "joiner")[0]
	took := timings{}
	for range 3 {
		f.newImage()
		f.expect(f.Plan(), 2)
		took.add("a new image", f.expect(f.Run("apply", lab.PlanFile), 0).Took)
		took.add("three boots and joins", bootAndJoin(seed, joiner, spec)+bootAndJoin(seed, joiner, spec)+bootAndJoin(seed, joiner, spec))
	}
	equal(b, "the messages of the classic queue", f.declared[0].Count("jobs"), 1000)
	took.report(b, "three boots and joins", "a new image")
	b.Logf("the applies took %v", took["a new image"])
}

// bootAndJoin times a new machine until it is a member, and then takes it out again.
func bootAndJoin(seed, joiner *lab.Node, spec lab.Spec) time.Duration {
	began := time.Now()
	joiner.Replace(spec)
	joiner.AwaitBoot()
	took := time.Since(began) + ownWork([]*lab.Node{seed, joiner})
	joiner.Eval("rabbit:stop()")
	seed.Eval(fmt.Sprintf("ok = rabbit_db_cluster:forget_member('%s', false)", joiner.Name))
	joiner.Remove()
	return took
}
