package main

import "context"

type convertCommand struct {
	inputFlags
}

func (c *convertCommand) Run(ctx context.Context, con *console) error {
	result, err := c.read(ctx, con, false)
	if err != nil {
		return err
	}
	return c.closeAccount(con, &result.Account)
}
