package plan

func (p *planner) planFinish() bool {
	if p.goal.Rebalance {
		p.step(Rebalance{p.cluster.anchor})
	}
	// An action ends only its own roll.
	if p.goal.Mode == Action && (p.journal.Roll == nil || p.journal.Roll.Token != ActionToken || len(p.goal.Nodes) == 0) {
		return true
	}
	anchor, rest := p.anchor(), Journal{Growth: p.remainder}
	if anchor.Journal == rest.Encode() && !anchor.OwesQueues {
		return true
	}
	if anchor.Journal != "" || anchor.OwesQueues {
		p.out.Tasks = append(p.out.Tasks, Task{Verb: TaskFinish})
	}
	p.step(Finish{p.cluster.anchor, rest})
	return true
}
