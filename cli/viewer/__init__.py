"""`ptc viewer`: the read model as web pages. The pages hold no script, and load nothing from elsewhere."""
