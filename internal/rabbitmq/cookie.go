package rabbitmq

import (
	"context"

	"terraform-provider-rabbitmq/internal/broker"
)

// StageCookie puts cookie beside the node's cookie file. Nothing uses it yet.
func (n *Node) StageCookie(ctx context.Context, cookie broker.Cookie) error {
	n.secrets.add(cookie.Reveal())
	_, err := n.runHostAt(ctx, n.currentRoute().vm, cookie.Reveal(), "stage_cookie")
	return err
}

// Not a job: a node that hangs at boot for want of the cookie must get it.
var switchProgram = compose("lib/job", "operations/switch_cookie")

// SwitchCookie makes cookie, which is staged beside file, the VM's own. Until
// InstallCookie, it is the staged file that lets the next run in.
func (n *Node) SwitchCookie(ctx context.Context, file broker.CookieFile, cookie broker.Cookie) error {
	n.secrets.add(cookie.Reveal())
	_, err := evaluate[ignored](ctx, n, switchProgram, struct {
		Staged string `json:"staged"`
	}{file.Path + ".new"})
	if err == nil {
		by := n.currentRoute()
		by.readsFile, by.cookie = false, cookie
		n.setRoute(by)
	}
	return err
}

// InstallCookie moves the staged cookie over the file.
func (n *Node) InstallCookie(ctx context.Context) error {
	_, err := n.runHostAt(ctx, n.currentRoute().vm, "", "install_cookie")
	return err
}

var reconnectProgram = compose("operations/reconnect")

// Reconnect has the node look again for the members that refused its cookie.
func (n *Node) Reconnect(ctx context.Context) error {
	_, err := evaluate[ignored](ctx, n, reconnectProgram, struct{}{})
	return err
}
