"""From folders and tables of image files to pixels."""
