package main

import (
	"cmp"
	"context"
)

type summaryCommand struct {
	inputFlags
	gateFlags
}

func (c *summaryCommand) Run(ctx context.Context, con *console) error {
	result, err := c.read(ctx, con, false)
	if err != nil {
		return err
	}
	return cmp.Or(c.closeAccount(con, &result.Account), c.check(con, result))
}
