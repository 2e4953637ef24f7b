"""`ptc viewer`: the read model as web pages, which load nothing from elsewhere."""
