"""The command line: what is refused, with which words, and what is accepted."""

import json
import re
import resource
import shlex
import signal
import subprocess

import pytest

from harness import COULD_NOT_RUN, INTERRUPTED, USAGE, wait_until

pytestmark = pytest.mark.quick

REFUSED = {
    "wirte": "did you mean write?",
    "frobnicate": "unknown command 'frobnicate'",
    "write --sise 8": "did you mean --size?",
    "write --lat": "did you mean --latency?",
    "write --nonsense": "unknown option '--nonsense'",
    "doctor -Z": "unknown option '-Z'",
    "write -s": "--size needs a value",
    "write --latency=1": "--latency takes no value",
    "write -s 0": "at least 1 byte",
    "write -s -8": "'-8' is not a size",
    "write -s 1.5K": "'1.5K' is not a size",
    "write -s 2G": "above the largest message, 1 GiB",
    "write -s 1M:8": "runs backwards",
    "write -s 8 -a": "not both",
    "write -n 0": "--messages: 0 is not between",
    "write -n 99999999999999999999": "not a whole number",
    "write -D nan": "not a time",
    "write -D 1 -n 1": "not both",
    "write -q 513": "--queues: 513 is not between 1 and 512",
    "write -t 4294967297": "is not between",
    "write -t 4 --batch 5": "does not fit",
    "write --threads 513": "is not between 1 and 512",
    "write --post cpu -q 2 --threads 3": "each CPU thread needs a queue",
    "write -q 2 --relay-threads 3": "each relay thread needs a queue",
    "write --post nic": "'nic' is not one of gpu, cpu",
    "write --via pigeon": "'pigeon' is not one of",
    "write --via ''": "empty",
    "write --via null --verify all": "moves no bytes",
    "write --post cpu --style batch": "--style applies to a kernel",
    "write --style put-warp --threads 33": "whole warps",
    "write --style put-thread --batch 2": "always has --batch 1",
    "write --style put-thread -t 1024": "at most 512",
    "write --latency -q 2": "--queues does not apply",
    "write --gpu first": "not an index, a PCI address",
    "write --gpu -1": "not an index, a PCI address",
    "write --gpu 0000:18:00": "not an index, a PCI address",
    "write --format yaml": "'yaml' is not one of",
    "write one two three": "unexpected argument",
    "write --iters 5": "use -n or --messages",
    "write --tx-depth=5": "use -t or --depth",
    "write -Q 1": "use --batch",
    "write -s 1,024": "one number or a list",
    "write -c 127.0.0.1": "give the server as HOST",
    "write -c UC": "reliable connection",
    "write -i 2048": "use -n",
    "write 127.0.0.1 -p 2": "use --doorbell",
    "write --output=bandwidth": "--output bandwidth is a flag of perftest",
    "read -Fo16": "-o 16 is a flag of perftest",
    "write -R -x 3": "leave out -R",
    "write --use_data_direct": "Data Direct",
    "copy -s": "use --verify none",
    "copy -s -t 0": "use --verify none",
    "collective all-reduce -o sum": "reductions are sums",
    "collective all-reduce -a 1": "mean over the ranks",
    "collective all-reduce -p 1": "start together",
    "collective all-reduce -D 0": "NCCL's own",
    "collective all-reduce --anonymize --log /dev/null": "cannot hide the names",
    "trace --anonymize --timeline /dev/null -- true": "cannot hide the names",
    "write --out_json": "use --json",
    "write --use_cuda_bus_id 0000:18:00.0": "use --gpu",
    "write --testSamples 3": "a flag of nvbandwidth",
    "copy -t 0": "-t is a flag of nvbandwidth",
    "collective reduce -t 2": "-t is a flag of nccl-tests",
    "collective reduce --iters 2": "--iters is a flag of nccl-tests",
    "doctor -l": "gpupath doctor --help lists the options",
    "write -size 8": "did you mean --size?",
    "write -json": "did you mean --json?",
    "write --csv": "did you mean --format csv?",
    "write --via verb": "did you mean verbs?",
    "copy --dir h2d,D2H": "did you mean d2h?",
    "collective allreduce": "did you mean all-reduce?",
    "collective reduce_scatter_perf": "did you mean reduce-scatter?",
    "all_gather_perf": "did you mean collective all-gather?",
    "write --try": "it is an option of collective",
    "--post gpu": "it is an option of write, read,",
    "--json write": "the command must come before its options",
    "doctor node.json": "did you mean --from node.json?",
}


@pytest.mark.parametrize("line, message", REFUSED.items(), ids=REFUSED)
def test_a_bad_command_line_gets_one_message_and_no_output(gpupath, line, message):
    result = gpupath.run(*shlex.split(line)).expect(USAGE, message)
    assert result.stdout == "" and result.stderr.count("gpupath: ") == 1


# Every flag of these tools that the command does not share with them.
OLDER_FLAGS = {
    ("write", "perftest"): """-w -y -c -M -r -Q -A -l -f -B -L -E -J -j -K -k -X -W -e -g -z -v
        -N -V -C -H -U -O -Z -P -G -Y iters tx-depth connection qp events vector outs mcg
        comm_rdma_cm hop_limit MGID rx-depth cq-mod noPeak report-cycles report-histogrm
        report-unsorted atomic_type dualport post_list margin source_mac dest_mac dest_ip source_ip
        dest_port source_port ethertype limit_bw limit_msgrate server client mac_fwd use_rss
        report-counters force-link remote_mac local_mac remote_ip local_ip remote_port local_port
        run_infinitely use-srq no_lock use-null-mr report-both reversed tcp burst_size
        typical_pkt_size rate_limit rate_limit_type rate_units cpu_util out_json out_json_file
        latency_gap flow_label retry_count dont_xchg_versions payload_file_path use_cuda_bus_id
        use_cuda_dmabuf use_cuda_pcie_mapping use_data_direct cuda_mem_type use_musa use_musa_bus_id
        use_musa_dmabuf use_musa_pcie_mapping use_rocm use_rocm_dmabuf use_neuron use_neuron_dmabuf
        use_hl use_mlu use_mlu_dmabuf use_opencl opencl_platform_id use_ib_dm_dmabuf gpu_touch mmap
        mmap-offset ipv6 ipv6-addr raw_ipv6 report-per-port odp use_hugepages use_old_post_send
        promiscuous sniffer raw_mcast mr_per_qp dlid wait_destroy flows flows_burst reply_every
        perform_warm_up vlan_en vlan_pcp recv_post_list aes_xts encrypt_on_tx sig_before
        aes_block_size kek_path credentials_path data_enc_keys_number data_enc_key_app_path
        log_dci_streams log_active_dci_streams disable_pcie_relaxed use_ooo congest_type
        bind_source_ip write_with_imm send_with_imm unsolicited_write
        connectionless cqe_poll tph_mem cpu_id ph disable_dynamic_polling sig_offload
        data_validation data_validation_debug pin_cores numa_node disable_numa""",
    ("write", "the GPUNetIO tools"): "-c -e -g -l -r",
    ("copy", "nvbandwidth"): """-b -l -t -p -v -d -i -m -j bufferSize list testcase testcasePrefixes
        verbose skipVerification disableAffinity testSamples useMean loopCount perfFormatter""",
    ("collective", "nccl-tests"): """-t -g -b -e -i -f -m -w -N -I -K -c -d -r -z -y -T -G -C -R -x
        -V -J -S -M -u nthreads ngpus minbytes maxbytes stepbytes stepfactor iters agg_iters
        warmup_iters run_cycles parallel_init check op datatype root blocking stream_null cudagraph
        report_cputime report_timestamps output_file average local_register cta_policy
        device_implementation device_cta_count memory unalign per_iter_timing per_iter_skip""",
}


@pytest.mark.parametrize("command, tool", OLDER_FLAGS)
def test_every_flag_of_an_older_tool_is_known(gpupath, command, tool):
    for flag in OLDER_FLAGS[command, tool].split():
        gpupath.run(command, flag if flag[0] == "-" else f"--{flag}").expect(USAGE, f"of {tool}")


def test_a_bad_command_line_prints_no_record(gpupath):
    assert gpupath.run("write", "--json", "-s", "2G").expect(USAGE).stdout == ""


@pytest.mark.parametrize("line", ["explain -", "compare - x", "write --baseline -",
                                  "doctor --from -", "check --expect -"])
def test_an_interrupt_before_any_input_leaves_a_record_and_no_verdict(gpupath, tmp_path, line):
    def interrupted(*flags):
        with gpupath.start(*line.split(), *flags, stdin=subprocess.PIPE) as process:
            wait_until(process.catches_ctrl_c, "the handler")
            process.signal(signal.SIGINT)
            process.popen.wait(20)
            return process.finish().expect(INTERRUPTED)
    assert interrupted("--json").measurements == []
    assert interrupted().stdout == ""
    assert interrupted("-o", tmp_path / "saved.json").stdout == ""
    assert json.loads((tmp_path / "saved.json").read_text())["measurements"] == []


@pytest.mark.parametrize("word", ["--\x1b[2J%n", "\udcff\x1b[2J", "--" + "x" * 5000],
                         ids=["escape", "not-utf-8", "long"])
def test_a_hostile_word_is_only_shown(gpupath, word):
    stderr = gpupath.run(word).expect(USAGE, "unknown").stderr
    assert stderr.replace("\n", "").isprintable() and len(stderr) < 1000


@pytest.mark.parametrize("line", ["-s 4K -n 7 -q 2", "-s4096 -Fn7 -q2",
                                  "--size=4KiB --messages 7 --queues=2 --report_gbits",
                                  "-s 8 -s 4k -n 7 -q 2"])
def test_spellings_of_the_same_run(gpupath, line):
    params = gpupath.json("write", *line.split()).measurement["params"]
    assert (params["size"], params["messages"], params["queues"]) == (4096, 7, 2)


def test_help_fits_a_terminal_and_names_the_flags(gpupath):
    overview = gpupath.run("--help").expect(0).stdout
    detail = gpupath.run("write", "-s", 8, "-h").expect(0).stdout
    assert re.search(r"^  write ", overview, re.MULTILINE) and "Exit status" in overview
    assert {"--post", "--via", "--mem", "--peer-mem", "--size", "--all", "--messages", "--duration",
            "--queues", "--depth", "--gpu", "--verify", "--relay-threads", "--threads", "--batch",
            "--style", "--latency", "--format", "--output"} <= set(detail.split())
    assert max(map(len, overview.splitlines())) <= 80


def test_every_command_has_help_with_examples(gpupath):
    commands = re.findall(r"^  ([a-z]+) ", gpupath.run("--help").stdout, re.MULTILINE)
    assert len(commands) == 19
    for command in commands:
        text = gpupath.run("help", command).expect(0).stdout
        assert text == gpupath.run(command, "--help").stdout
        assert re.search(r"^Examples:\n  .*gpupath\b(.*\n)+Exit status: ", text, re.MULTILINE)
        assert max(map(len, text.splitlines())) <= 80, command
        assert ":\n\n" not in text, f"{command} has a heading with no options"


@pytest.mark.parametrize("command, flag", [
    ("atomic", "--size"), ("send", "--style"), ("read", "--perftest"),
    ("cluster", "--peer-device")])
def test_help_leaves_out_what_a_command_refuses(gpupath, command, flag):
    assert flag in gpupath.run("write", "--help").stdout.split()
    assert flag not in gpupath.run(command, "--help").stdout.split()


def test_the_version_says_whether_there_are_kernels(version_text):
    assert re.match(r"gpupath \d+\.\d+\.\d+\n", version_text)
    assert re.search(r"^posting kernels: (CUDA \d+|left out, because)", version_text, re.M)


def test_a_limit_on_address_space_is_a_message_and_no_crash(gpupath, native):
    if re.search(rb"__[at]san_init", gpupath.path.read_bytes()):
        pytest.skip("a sanitizer needs terabytes of address space")
    result = gpupath.run(
        "write", "--post", "cpu", "--mem", "host", "-s", "64M", "-t", 4,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (200 << 20, 200 << 20)))
    result.expect(COULD_NOT_RUN, "too little host memory", "--size")
