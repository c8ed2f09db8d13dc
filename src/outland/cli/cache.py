from typing import Annotated

from typer import Option


def cache(
    clear: Annotated[
        bool, Option("--clear", help="Empty it. Later runs compute again what they need.")
    ] = False,
) -> None:
    """Show the size of the cache, or clear it."""
    from outland.encoders import cache_size
    from outland.files import cache_folder

    if clear:
        print(f"Removed {cache_size.clear() / 1e6:,.1f} MB from {cache_folder()}.")
        return
    sizes = {part: sum(each.size for each in cache_size.entries(part)) for part in cache_size.PARTS}
    limit = cache_size.size_limit()
    print(f"Cache: {cache_folder()} (OUTLAND_CACHE)")
    for name, size in (sizes | {"in all": sum(sizes.values())}).items():
        print(f"  {name:<12}{size / 1e6:>10,.1f} MB")
    print(f"Limit: {limit / 1e9:g} GB (OUTLAND_CACHE_GB)")
