"""``jaxnoise list``."""

import click


@click.command("list")
def list_names() -> None:
    """Show the losses, methods, models, recipes and data sets."""
    from jaxnoise import data, losses, methods, models, recipes

    formatter = click.HelpFormatter(max_width=120)
    for title, names in (
        ("Losses (--loss)", losses.names()),
        ("Methods (--method)", methods.names()),
        ("Models (--model)", models.names()),
        ("Recipes (--recipe)", recipes.names()),
        ("Data sets (DATA)", data.names()),
    ):
        with formatter.section(title):
            formatter.write_dl([(name, text.replace("``", "")) for name, text in names.items()])
    click.echo(formatter.getvalue(), nl=False)
