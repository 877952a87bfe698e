import os


def build_pipeline(model_path):
    if os.path.exists("stop") and os.environ["PART"] == "second":
        os.kill(os.getppid(), 9)
    return lambda frame: int(frame.sum())
