package plan

import (
	"testing"

	"terraform-provider-rabbitmq/internal/broker"
)

func TestSurvivorThatCannotNameItsMembersYetIsNotCalledAStranger(t *testing.T) {
	world := World{"rabbit@c": {Observation: broker.Observation{Phase: broker.Booting, HasData: true}}}
	goal := Goal{ClusterID: "id", Nodes: Names{"rabbit@c"}, RecoverFrom: "rabbit@c", Machines: map[Name]Machine{"rabbit@a": {Fate: Dropped}}}
	if verdict, outcome := CheckMachines(world, goal); verdict != CannotTell || len(outcome.Refusals) != 1 {
		t.Errorf("the verdict is %d, with %v", verdict, outcome.Refusals)
	}
}
