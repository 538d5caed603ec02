package rabbitmq

import (
	"context"
	"errors"
)

// StageCookie puts cookie beside the node's cookie file. Nothing uses it yet.
func (n *Node) StageCookie(ctx context.Context, cookie Cookie) error {
	_, err := n.runHost(ctx, cookie.Reveal(), "stage_cookie")
	return err
}

// Not a job: a node that hangs at boot for want of the cookie must get it.
var switchProgram = compose("job", "switch_cookie")

// SwitchCookie makes the staged cookie the node's own, first in the VM and then
// in the file. In between, the staged file still lets the next run in.
func (n *Node) SwitchCookie(ctx context.Context, seen Observation, cookie Cookie) error {
	if seen.Host == nil {
		return errors.New("its machine cannot be reached")
	}
	if seen.Phase.Answers() && seen.LiveCookie != cookie {
		_, err := evaluate[ignored](ctx, n, switchProgram, struct {
			Staged string `json:"staged"`
		}{seen.Host.CookieFile.Path + ".new"})
		if err != nil {
			return err
		}
		n.setRoute(route{n.currentRoute().carrier, cookie})
	}
	_, err := n.runHost(ctx, "", "install_cookie")
	return err
}

var reconnectProgram = compose("reconnect")

// Reconnect has the node look again for the members that refused its cookie.
func (n *Node) Reconnect(ctx context.Context) error {
	_, err := evaluate[ignored](ctx, n, reconnectProgram, struct{}{})
	return err
}
