"""The base of our modes that see each of torch's ATen ops."""

from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode_stack


class DispatchMode(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Skipping it would import it, which takes seconds.

    def is_entered(self) -> bool:
        """torch leaves a mode for as long as that handles an op."""
        return self in _get_current_dispatch_mode_stack()
