package cluster

func (p *planner) planFinish() bool {
	if p.goal.Rebalance {
		p.step(Rebalance{p.cluster.anchor})
	}
	switch anchor := p.anchor(); {
	case p.goal.KeepMembers && (p.journal.Roll == nil || p.journal.Roll.Token != ActionToken || len(p.goal.Nodes) == 0):
	case p.goal.KeepMembers && p.journal.Growth != nil:
		p.step(Record{p.cluster.anchor, Journal{Growth: p.journal.Growth}})
	case anchor.Journal != "" || anchor.OwesQueues:
		p.out.Tasks = append(p.out.Tasks, Task{Verb: TaskFinish})
		p.step(Finish{p.cluster.anchor})
	}
	return true
}
