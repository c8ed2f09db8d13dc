"""Nothing here needs tuning. The weights were fitted with these defaults."""

from dataclasses import dataclass

from outland.settings import setting


@dataclass(frozen=True)
class AutoSettings:
    sample: int = setting(6000, "most items of each domain that the fit looks at", least=100)
    dimensions: int = setting(256, "most dimensions of the common space", least=1)
    whiten: bool = setting(True, "discount the directions in which one class varies")
    align: bool = setting(True, "move the source by the shift of the matched classes")
    smoothing: float = setting(0.8, "share of a score that comes from the neighbours", below=1)
    names: bool = setting(True, "use the classes' names as evidence about pictures")
