package html

import (
	"slices"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/analysis"
)

// renewalRequests returns, for each of a stall's leases, the requests that made up its slowest renewal:
// one request, or a read and the write that followed it. An entry is empty if the filters kept neither.
func (p *page) renewalRequests(stall int) [][]convert.Ref {
	return analysis.Each(p.stalls[stall].Leases, func(lease analysis.Lease) []convert.Ref {
		return worstRenewal(lease, p.activity.LeaseRequests[leaseKey{stall, lease.Name}])
	})
}

func worstRenewal(lease analysis.Lease, requests []timedRef) []convert.Ref {
	if i := slices.IndexFunc(requests, func(r timedRef) bool { return r.Length() == int64(lease.Worst) }); i >= 0 {
		return []convert.Ref{requests[i].ref}
	}
	byStart := map[int64]convert.Ref{}
	for _, request := range requests {
		byStart[request.Start] = request.ref
	}
	for _, write := range requests {
		if read, ok := byStart[write.End-int64(lease.Worst)]; ok {
			return []convert.Ref{read, write.ref}
		}
	}
	return nil
}
