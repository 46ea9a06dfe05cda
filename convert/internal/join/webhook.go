package join

import (
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// A WebhookCall is a request's call to an admission webhook. The zero value is none.
type WebhookCall struct {
	Name   string
	Length int64
	Failed bool
}

// WorstWebhookCall returns the call of a request that failed, or else took longest.
func (f *Forest) WorstWebhookCall(root *record.Record) (worst WebhookCall) {
	if !root.Kind.IsKubernetes() {
		return worst
	}
	see := func(fields record.Text, during interval.Interval, outcome record.Outcome) {
		call := WebhookCall{f.Fields(fields).Get(record.FieldWebhook), during.Length(), outcome == record.Failed}
		isWorse := call.Failed && !worst.Failed || call.Failed == worst.Failed && call.Length > worst.Length
		if call.Name != "" && isWorse {
			worst = call
		}
	}
	f.Walk(root, func(r *record.Record) {
		// Before Kubernetes 1.26, each call is a block of its own.
		if r.Role == record.Webhook {
			see(r.Fields, r.Interval, r.Outcome)
		}
		for _, item := range f.Items(r) {
			if item.Role == record.Webhook {
				see(item.Fields, item.Interval, item.Outcome)
			}
		}
	})
	return worst
}
