package main

import "context"

type exportCommand struct {
	inputFlags
}

func (c *exportCommand) Run(ctx context.Context, con *console) error {
	result, err := c.read(ctx, con, false)
	if err != nil {
		return err
	}
	return c.closeAccount(con, &result.Account)
}
