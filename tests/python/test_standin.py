import torch
from kwitness.standin import session


def test_moving_a_tensor_to_the_host_copies_it():
    with session():
        x = torch.zeros(3, device="cuda")
        for host in (x.cpu(), x.to("cpu"), x.to(device=torch.device("cpu"))):
            host += 1
            assert (host.device.type, host.is_cuda) == ("cpu", False)
            assert host.cpu() is host
            assert host.cuda().is_cuda and host.to(x.device, torch.float16).is_cuda
        assert x.to("cuda") is x and x.to(device=0) is x
        assert x.tolist() == [0, 0, 0]
